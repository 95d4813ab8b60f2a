#include "worker/template/hatchery.h"

#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "host/script_host.h"
#include "worker/control/letter.h"
#include "worker/control/packing.h"
#include "worker/keeper/keeper.h"
#include "worker/sandbox/sandbox.h"
#include "worker/serving/file_mappings.h"

namespace koine {
namespace {

struct Hatching {
  int keeper_socket;
  int socket;
  sandbox::Sandbox* sandbox;
};

/// Set while this thread forks a child for the daemon.
thread_local std::optional<Hatching> hatching;
/// How the runtimes and libraries left SIGCHLD.
struct sigaction child_signal_action{};

/// From a catch block.
void report_no_child(int socket) {
  const Error error = current_error();
  const control::ChildReport news{.failure = error.report(), .fault = error.fault()};
  control::send_letter(socket, control::pack(news), {}, control::WaitInPlace());
}

void enter_sandbox(const Hatching& child) {
  try {
    child.sandbox->enter(child.keeper_socket, child.socket);
  } catch (...) {
    report_no_child(child.socket);
    std::_Exit(EXIT_FAILURE);
  }
}

/// A runtime calls `fork` itself, so the second fork happens here, before any other handler runs in the child.
/// It is also the last moment with one thread, which a sandbox needs.
void put_keeper_between() {
  if (!hatching) return;
  sigaction(SIGCHLD, &child_signal_action, nullptr);
  const Hatching child = *std::exchange(hatching, std::nullopt);
  child.sandbox != nullptr ? enter_sandbox(child) : continue_under_keeper(child.keeper_socket);
}

/// Keepers report to the daemon, so the template need not wait for them.
void leave_no_zombies() {
  struct sigaction unheard{};
  unheard.sa_handler = SIG_DFL;
  unheard.sa_flags = SA_NOCLDWAIT;
  sigaction(SIGCHLD, &unheard, &child_signal_action);
}

void hatch(control::Descriptor& keeper_socket, control::Descriptor& socket, const ChildParts& parts,
           const WorkingSet* working_set) {
  hatching = {.keeper_socket = keeper_socket.get(), .socket = socket.get(), .sandbox = parts.sandbox};
  const int forked = parts.host.fork();
  hatching.reset();
  if (forked < 0) control::throw_errno("fork the template");
  if (forked > 0) return;
  keeper_socket = control::Descriptor();
  live_as_child(socket, parts, working_set);
}

}  // namespace

void prepare_hatchery() { pthread_atfork(nullptr, nullptr, put_keeper_between); }

void try_sandbox(sandbox::Sandbox& sandbox) {
  const control::DescriptorPair keeper = control::make_sockets();
  control::DescriptorPair child = control::make_sockets();
  const pid_t forked = _Fork();
  if (forked < 0) control::throw_errno("fork the template");
  if (forked == 0) {
    enter_sandbox({.keeper_socket = keeper.far.get(), .socket = child.far.get(), .sandbox = &sandbox});
    control::send_letter(child.far.get(), control::pack(control::ChildReport{}), {}, control::WaitInPlace());
    std::_Exit(EXIT_SUCCESS);
  }
  child.far = {};
  const auto letter = control::receive_letter(child.near.get(), control::WaitInPlace());
  shutdown(keeper.near.get(), SHUT_WR);
  waitpid(forked, nullptr, 0);
  if (!letter) throw Error(Fault::invalid, "the sandbox's process died as it was confined");
  if (const auto failure = control::unpack<control::ChildReport>(letter->bytes).failure)
    throw Error(Fault::invalid, *failure);
}

void hatch_on_demand(int socket, const ChildParts& parts, Rehearsals* rehearsals) noexcept {
  leave_no_zombies();
  note_templates_mappings();
  const pid_t template_pid = getpid();
  while (auto letter = control::receive_letter(socket, control::WaitInPlace())) {
    // Descriptors are missing where the template has no room for them. The daemon sees their sockets close.
    if (letter->descriptors.size() != 2) continue;
    control::Descriptor& child_socket = letter->descriptors[1];
    try {
      const auto order = control::unpack<control::ChildOrder>(letter->bytes);
      const bool has_time = order.is_ahead && rehearsals != nullptr;
      hatch(letter->descriptors[0], child_socket, parts,
            has_time ? &rehearsals->working_set_for(order.likely_program) : nullptr);
    } catch (...) {
      hatching.reset();
      report_no_child(child_socket.get());
      if (getpid() != template_pid) std::_Exit(EXIT_FAILURE);
    }
  }
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace koine
