#pragma once

#include <memory>
#include <optional>

#include "daemon/access/admission.h"

namespace koine {

class NetworkContext;
class Wire;
struct WebHead;

/// Answers the handshake in `head`, and serves the WebSocket until it closes. With no admission, the first message
/// must be `auth`. On the loop's thread.
void serve_websocket(NetworkContext& network, std::unique_ptr<Wire> wire, const WebHead& head,
                     std::optional<Admission> admission);

}  // namespace koine
