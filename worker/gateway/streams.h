#pragma once

#include "worker/control/descriptor.h"
#include "worker/gateway/endpoint.h"

// TCP needs no relay. Landlock lets the guest connect nothing itself, so the gateway does it, and for a peer outside
// it first exchanges the guest's socket for one of the machine's network.
namespace koine::gateway {

/// Whether it is of the gateway's own network.
bool is_outside(int socket);

/// One to take the place of `original`, with its options. It holds -1 where that failed, with errno.
control::Descriptor make_outside_socket(int original);

/// Connects without waiting, even where the socket blocks. Gives 0 or an errno.
int begin_connecting(int socket, const Endpoint& peer);
bool blocks(int socket);

}  // namespace koine::gateway
