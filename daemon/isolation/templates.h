#pragma once

#include <memory>

#include "daemon/isolation/worker_process.h"
#include "daemon/process/settings.h"

namespace koine {

class Poller;
class Threads;

/// Makes the processes of isolated workspaces, and keeps the templates that they are forked from. It has no thread and
/// no process before the first `start`. Thread-safe, and never destroyed.
class Templates {
 public:
  Templates(const Settings& settings, Threads& threads);

  /// Waits for the process, and first for its template where that is new or stale, until the current Activity stops.
  /// It has the template's sandbox and limits. Throws `Fault::not_found` for an unknown template or folder,
  /// `Fault::denied` for higher limits or a folder outside the sandbox, `Fault::limit` past max-isolated-workspaces,
  /// and a script fault of the type TemplateError where the template fails.
  std::shared_ptr<WorkerProcess> start(const ProcessWishes& wishes);
  /// Kills every process that it made, with their descendants, and waits a moment for them to go. `start` then throws.
  void shut_down();
  /// How many count against max-isolated-workspaces.
  [[nodiscard]] std::size_t processes() const;
  Poller& poller();

 private:
  struct State;
  State& state_;
};

/// For --check-config: has each template's engines check its settings, in a process that runs no script. Throws Error.
void check_templates(const Settings& settings);

}  // namespace koine
