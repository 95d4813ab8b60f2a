#include "worker/template/rehearsal.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "host/local_workspace.h"
#include "host/process/signal_guard.h"
#include "host/script_host.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"
#include "worker/control/letter.h"

namespace koine {
namespace {

/// An engine that has loaded no code starts anew in each child that uses it, in memory that no other child has.
std::vector<Engine*> started_engines(const Engines& engines) {
  std::vector<Engine*> started = engines.all();
  std::erase_if(started, [](Engine* engine) { return engine->loaded_files().empty(); });
  return started;
}

void evaluate_a_sample(const Engine& engine, LocalWorkspace& workspace) {
  // Most languages take these for expressions. The second stands for what a child allocates besides.
  for (const char* const code : {"(2 * 3) - 4", "5 - (6 * 7)"})
    workspace.scope(engine.info().name)->evaluate({.code = code}, Pass::copy);
}

/// Interpreters take "-" for the program in their input. Exit hooks are left out, as they may be an installed
/// package's.
void run_empty_program(Engine& engine, LocalWorkspace& workspace) {
  const std::vector<std::string> arguments{"-"};
  if (engine.decline_program(arguments)) return;
  engine.run_program(*workspace.scope(engine.info().name), arguments);
  engine.finalize();
}

using Part = FunctionRef<void(LocalWorkspace& workspace)>;

/// It shuts its side of the socket when it has played, and ends when the template closes the other.
[[noreturn]] void play_part(ScriptHost& host, Part part, int socket) noexcept {
  try {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const control::Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), standard);
    log_sinks() = {.message = [](LogLevel, std::string_view) {}, .output = [](Stream, std::string_view) {}};
    guard_faults();
    host.open();
    for (Engine* engine : host.engines().all()) engine->adopt_process();
    const auto workspace = LocalWorkspace::make(host);
    const ActivityFrame frame(std::make_shared<Activity>(workspace, workspace->root()));
    part(*workspace);
    shutdown(socket, SHUT_WR);
    control::receive_letter(socket, control::WaitInPlace());
    std::_Exit(EXIT_SUCCESS);
  } catch (...) {
    std::_Exit(EXIT_FAILURE);
  }
}

/// A part that fails or hangs only leaves pages out.
WorkingSet rehearse(ScriptHost& host, Part part) {
  constexpr int longest_ms = 5000;
  control::DescriptorPair sockets = control::make_sockets();
  const int child = host.fork();
  if (child < 0) return {};
  if (child == 0) {
    sockets.near = {};
    play_part(host, part, sockets.far.get());
  }
  sockets.far = {};
  pollfd played{.fd = sockets.near.get(), .events = POLLIN};
  const bool is_over = poll(&played, 1, longest_ms) > 0;
  WorkingSet used(child);
  if (!is_over) kill(child, SIGKILL);
  return used;
}

}  // namespace

const WorkingSet& Rehearsals::working_set_for(std::string_view language) {
  Engine* const interpreter = host_.engines().find(language);
  if (const auto found = known_.find(interpreter); found != known_.end()) return found->second;
  const auto evaluators = interpreter == nullptr ? started_engines(host_.engines()) : std::vector<Engine*>();
  return known_[interpreter] = rehearse(host_, [&](LocalWorkspace& workspace) {
           if (interpreter != nullptr) run_empty_program(*interpreter, workspace);
           for (const Engine* engine : evaluators) evaluate_a_sample(*engine, workspace);
         });
}

}  // namespace koine
