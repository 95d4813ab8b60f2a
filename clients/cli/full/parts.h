#pragma once

#include "clients/cli/link/extras.h"

namespace koine::cli {

/// Connects, and checks the daemon's certificate against the host. Throws Unreachable or UsageError.
std::unique_ptr<Stream> open_tls(const Endpoint& endpoint, Deadline deadline);

/// POSTs or a WebSocket, as the address says. Throws Failure if the listener refuses.
std::unique_ptr<Channel> open_web(std::unique_ptr<Stream> stream, const Endpoint& endpoint, Deadline deadline);

/// Edits lines on a terminal, and just reads them elsewhere.
std::unique_ptr<LineEditor> open_editor(Completer completer);

}  // namespace koine::cli
