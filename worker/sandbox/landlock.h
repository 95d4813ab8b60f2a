#pragma once

#include "worker/sandbox/layout.h"

namespace koine::sandbox {

/// A second wall, inside the view. It also holds where mounts do not: for paths by way of /proc, for pipes and sockets
/// in a read-only folder, and for tracing. With a gateway, only that may connect a TCP socket. Throws Error.
void lock_to(const Layout& layout, const std::filesystem::path& own_folder, bool has_gateway);

}  // namespace koine::sandbox
