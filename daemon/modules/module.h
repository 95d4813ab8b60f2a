#pragma once

#include <chrono>
#include <memory>
#include <string_view>

#include "daemon/modules/catalogue.h"
#include "daemon/modules/module_thread.h"
#include "host/attachments.h"

namespace koine {

class LocalWorkspace;

/// One loading of a module, in a workspace of its own. For one thread at a time, which need not be able to enter
/// engines. Each step waits for at most `limit`, and all but `stop` and `unload` throw what went wrong.
class Module {
 public:
  using Limit = std::chrono::milliseconds;

  /// Whoever makes one must `unload` it.
  Module(ScriptHost& host, ModuleSource source);

  [[nodiscard]] const ModuleSource& source() const { return source_; }

  /// Runs its top level.
  void initialise(Limit limit);
  /// Puts its names under `shared.NAME` in place of those of `replaced`, if any, in one change.
  void publish(const Module* replaced, Limit limit);
  /// After a `stop`, it first ends what the last `on_start` left running.
  void start(Limit limit);
  /// From then on its observers, listeners and jobs are silent.
  void stop(Limit limit);
  /// Takes its names away, unless another loading has replaced them, and ends its workspace.
  void unload(Limit limit);

 private:
  [[nodiscard]] std::shared_ptr<Activity> new_activity() const;
  void call_hook(const std::shared_ptr<Activity>& activity, std::string_view name, std::string_view camel_case_name,
                 Limit limit);
  void logging_failure(std::string_view step, const std::function<void()>& body) const;

  ScriptHost& host_;
  const ModuleSource source_;
  const std::shared_ptr<LocalWorkspace> workspace_;
  ModuleThread thread_;
  Value names_ = Value::map();

  /// The last `on_start`, with the attachments that it made.
  std::shared_ptr<Activity> starter_;
  Attachments::Number before_start_ = 0;
  Attachments::Number after_start_ = 0;
};

}  // namespace koine
