#include "host/process/process.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "host/process/descriptors.h"

namespace koine {
namespace {

constexpr std::size_t thread_stack_bytes = std::size_t{16} << 20U;
constexpr int first_private_descriptor = 3;

int kept_standard_error = STDERR_FILENO;

void restore_standard_descriptor(int descriptor) {
  const int source = descriptor == STDIN_FILENO ? open("/dev/null", O_RDONLY | O_CLOEXEC) : dup(kept_standard_error);
  if (source == descriptor) {
    fcntl(descriptor, F_SETFD, 0);
  } else {
    dup2(source, descriptor);
    close(source);
  }
}

// Asio's handlers write to a pipe that a forked child shares, so a signal sent to the child would stop the daemon.
// Signals are held back across a fork, until the child has dropped those handlers.

constexpr std::array handled_signals{SIGTERM, SIGINT, SIGHUP};
thread_local sigset_t mask_before_fork;

void hold_signals() {
  sigset_t held;
  sigemptyset(&held);
  for (const int number : handled_signals) sigaddset(&held, number);
  pthread_sigmask(SIG_BLOCK, &held, &mask_before_fork);
}

void release_signals() { pthread_sigmask(SIG_SETMASK, &mask_before_fork, nullptr); }

void forget_signal_handlers() {
  for (const int number : handled_signals) std::signal(number, SIG_DFL);
  release_signals();
}

void prepare_for_scripts(bool keeps_streams) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  disown_descriptors_at_fork();

  // This also grows the table of descriptors, which takes milliseconds once there are threads.
  kept_standard_error = out_of_scripts_way(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, first_private_descriptor));
  if (!keeps_streams) {
    restore_standard_descriptor(STDIN_FILENO);
    restore_standard_descriptor(STDOUT_FILENO);
  }

  // A handler, unlike SIG_IGN, is not inherited by the programs that scripts start.
  struct sigaction ignore{};
  ignore.sa_handler = [](int) {};
  ignore.sa_flags = SA_RESTART;
  sigaction(SIGPIPE, &ignore, nullptr);

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, thread_stack_bytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

}  // namespace

void prepare_process(bool keeps_streams) {
  prepare_for_scripts(keeps_streams);
  // Past RLIMIT_FSIZE a write then fails as on a full disk, and does not end the daemon.
  std::signal(SIGXFSZ, [](int) {});
  pthread_atfork(hold_signals, release_signals, forget_signal_handlers);
}

void prepare_worker_process() { prepare_for_scripts(true); }

int log_descriptor() { return kept_standard_error; }

int out_of_scripts_way(int descriptor) {
  if (descriptor < 0 || descriptor >= FD_SETSIZE) return descriptor;
  int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, FD_SETSIZE);
  if (descriptor >= first_private_descriptor) {
    if (moved < 0) return descriptor;
    close(descriptor);
    return moved;
  }
  if (moved < 0) moved = fcntl(descriptor, F_DUPFD_CLOEXEC, first_private_descriptor);
  restore_standard_descriptor(descriptor);
  return moved;
}

bool write_fully(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace koine
