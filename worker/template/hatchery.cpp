#include "worker/template/hatchery.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "host/script_host.h"
#include "worker/control/letter.h"
#include "worker/control/packing.h"
#include "worker/keeper/keeper.h"

namespace koine {
namespace {

/// The keeper's socket, while this thread forks a child for the daemon.
thread_local std::optional<int> hatching;
/// How the runtimes and libraries left SIGCHLD.
struct sigaction child_signal_action{};

/// A runtime calls `fork` itself, so the second fork happens here, before any other handler runs in the child.
void put_keeper_between() {
  if (!hatching) return;
  sigaction(SIGCHLD, &child_signal_action, nullptr);
  continue_under_keeper(*std::exchange(hatching, std::nullopt));
}

/// Keepers report to the daemon, so the template need not wait for them.
void leave_no_zombies() {
  struct sigaction unheard{};
  unheard.sa_handler = SIG_DFL;
  unheard.sa_flags = SA_NOCLDWAIT;
  sigaction(SIGCHLD, &unheard, &child_signal_action);
}

void hatch(control::Descriptor& keeper_socket, control::Descriptor& socket, const ChildParts& parts) {
  hatching = keeper_socket.get();
  const int forked = parts.host.fork();
  hatching.reset();
  if (forked < 0) control::throw_errno("fork the template");
  if (forked > 0) return;
  keeper_socket = control::Descriptor();
  live_as_child(socket, parts);
}

}  // namespace

void prepare_hatchery() { pthread_atfork(nullptr, nullptr, put_keeper_between); }

void hatch_on_demand(int socket, const ChildParts& parts) noexcept {
  leave_no_zombies();
  const pid_t template_pid = getpid();
  while (auto letter = control::receive_letter(socket, control::WaitInPlace())) {
    // Descriptors are missing where the template has no room for them. The daemon sees their sockets close.
    if (letter->descriptors.size() != 2) continue;
    control::Descriptor& child_socket = letter->descriptors[1];
    try {
      hatch(letter->descriptors[0], child_socket, parts);
    } catch (...) {
      hatching.reset();
      const Error error = current_error();
      const control::ChildReport news{.failure = error.report(), .fault = error.fault()};
      control::send_letter(child_socket.get(), control::pack(news), {}, control::WaitInPlace());
      if (getpid() != template_pid) std::_Exit(EXIT_FAILURE);
    }
  }
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace koine
