#include "worker/serving/quick_exit.h"

#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <ctime>

#include "worker/serving/file_mappings.h"

namespace koine {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
/// Sanitizers take every clone for a fork.
constexpr bool can_share_memory = false;
#else
constexpr bool can_share_memory = true;
#endif

/// A longer job would gain nothing to speak of, and may hold memory that the next one needs.
bool was_short_job() { return std::clock() < CLOCKS_PER_SEC / 4; }

/// Its fellow threads die at any moment, so it takes none of the C library's locks.
int outlast_process(void* ended) {
  syscall(SYS_chdir, "/");
  syscall(SYS_ppoll, ended, 1, nullptr, nullptr, 0);
  // Those who pass the end on need the processors first.
  constexpr timespec moment{.tv_nsec = 1'000'000};
  syscall(SYS_nanosleep, &moment, nullptr);
  return 0;
}

void hand_memory_to_sibling() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  // This thread leaves the descriptors to the others, so that the sibling inherits none.
  if (syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) != 0) return;
  static pollfd ended{.events = POLLIN};
  ended.fd = static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0));
  alignas(std::max_align_t) static std::array<char, 16384> stack;
  if (ended.fd >= 0) clone(outlast_process, stack.data() + stack.size(), CLONE_VM | CLONE_PARENT | SIGCHLD, &ended);
}

}  // namespace

void exit_ahead_of_memory(int status) {
  // A mapping keeps its file open, with any lock on it.
  if (can_share_memory && was_short_job() && !has_mapped_a_file()) hand_memory_to_sibling();
  std::_Exit(status);
}

}  // namespace koine
