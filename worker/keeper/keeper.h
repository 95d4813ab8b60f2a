#pragma once

namespace koine {

// A keeper is the parent of a template or a worker, and the subreaper of all their descendants. It obeys the daemon's
// KeeperOrders, reports the end, and kills them all if the daemon goes. It ends with the last of them.

/// Makes this process a keeper, and returns in its child, which leads a process group and dies with it. It runs no fork
/// handler, and may be called from one. The process must have one thread.
void continue_under_keeper(int socket);

/// `koine-worker keeper CHILD`, which is what that process goes on as.
[[noreturn]] void keep(int child);

}  // namespace koine
