#pragma once

namespace koine {

/// `koine-worker gateway`: the way out of a sandbox that has `network`. The guest's own network stays closed, and
/// seccomp tells the gateway of each address that the guest turns to. It takes a GatewayPlan from the socket.
[[noreturn]] void run_gateway(int socket);

}  // namespace koine
