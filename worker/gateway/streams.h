#pragma once

#include "worker/control/descriptor.h"
#include "worker/gateway/endpoint.h"

// TCP needs no relay. The guest's socket is exchanged for one of the machine's network that hears only one peer, so
// that whatever the guest then does with it, it completes no other handshake.
namespace koine::gateway {

/// Whether it is such a socket, and for this peer.
bool is_tied_to(int socket, const Endpoint& peer);

/// One to take the place of `original`, with its options. It holds -1 where that failed, with errno.
control::Descriptor make_tied_socket(int original, const Endpoint& peer);

/// An option of the level SOL_SOCKET, or -1.
int socket_option(int socket, int name);

}  // namespace koine::gateway
