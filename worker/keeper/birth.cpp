#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>

#include "worker/control/messages.h"
#include "worker/keeper/keeper.h"

namespace koine {

KeeperBirth::KeeperBirth() {
  // They stay blocked in the keeper, so that only SIGKILL ends it before its time.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &signals_before_);
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/// As a fresh program it has none of a template's memory, handlers or files.
void KeeperBirth::become_keeper(int child, int socket, Attendants attendants) {
  dup2(socket, control::keeper_socket);
  fcntl(control::keeper_socket, F_SETFD, 0);
  closefrom(control::keeper_socket + 1);

  const std::string init = std::to_string(attendants.init);
  execl("/proc/self/exe", "koine-worker", "keeper", std::to_string(child).c_str(),
        attendants.init == 0 ? nullptr : init.c_str(), std::to_string(attendants.gateway).c_str(), nullptr);
  _exit(EXIT_FAILURE);
}

void KeeperBirth::go_on_as_child() const {
  setpgid(0, 0);
  pthread_sigmask(SIG_SETMASK, &signals_before_, nullptr);
}

void continue_under_keeper(int socket) {
  const KeeperBirth birth;
  const pid_t keeper = getpid();
  const pid_t child = _Fork();
  if (child < 0) _exit(EXIT_FAILURE);
  if (child > 0) KeeperBirth::become_keeper(child, socket, {});

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != keeper) _exit(EXIT_FAILURE);
  birth.go_on_as_child();
}

}  // namespace koine
