#pragma once

#include "worker/sandbox/layout.h"

namespace koine::sandbox {

/// A second wall, inside the view. It also holds where mounts do not: for paths by way of /proc, for pipes and sockets
/// in a read-only folder, and for tracing. Throws Error.
void lock_to(const Layout& layout, const std::filesystem::path& own_folder);

}  // namespace koine::sandbox
