#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstdlib>

#include "worker/control/messages.h"
#include "worker/keeper/keeper.h"

namespace koine {
namespace {

/// As a fresh program it has none of a template's memory, handlers or files.
[[noreturn]] void become_keeper(int child, int socket) {
  dup2(socket, control::keeper_socket);
  fcntl(control::keeper_socket, F_SETFD, 0);
  closefrom(control::keeper_socket + 1);

  std::array<char, 16> number{};
  std::to_chars(number.data(), number.data() + number.size() - 1, child);
  execl("/proc/self/exe", "koine-worker", "keeper", number.data(), nullptr);
  _exit(EXIT_FAILURE);
}

}  // namespace

void continue_under_keeper(int socket) {
  // They stay blocked in the keeper, so that only SIGKILL ends it before its time.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t keeper = getpid();
  const pid_t child = _Fork();
  if (child < 0) _exit(EXIT_FAILURE);
  if (child > 0) become_keeper(child, socket);

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != keeper) _exit(EXIT_FAILURE);
  setpgid(0, 0);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace koine
