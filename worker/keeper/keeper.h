#pragma once

#include <csignal>

namespace koine {

// A keeper is the parent of a template or a worker, and the subreaper of all their descendants. It obeys the daemon's
// KeeperOrders, reports the end, and kills them all if the daemon goes. It ends with the last of them.

/// Makes this process a keeper, and returns in its child, which leads a process group and dies with it. It runs no fork
/// handler, and may be called from one. The process must have one thread.
void continue_under_keeper(int socket);

/// A sandbox's keeper has these children too. Zero where there is none.
struct Attendants {
  int init = 0;
  int gateway = 0;
};

/// The steps of `continue_under_keeper`, for a caller that makes the fork between them.
class KeeperBirth {
 public:
  KeeperBirth();

  [[noreturn]] static void become_keeper(int child, int socket, Attendants attendants);
  void go_on_as_child() const;

 private:
  sigset_t signals_before_{};
};

/// `koine-worker keeper CHILD [INIT GATEWAY]`, which is what that process goes on as.
[[noreturn]] void keep(int child, Attendants attendants);

}  // namespace koine
