#pragma once

#include <chrono>
#include <memory>
#include <string_view>

#include "daemon/modules/catalogue.h"
#include "daemon/modules/module_thread.h"
#include "host/hosted_workspace.h"
#include "host/owner_activity.h"

namespace koine {

class ScriptHost;

/// One loading of a module. For one thread at a time, which need not be able to enter engines. Each step waits for at
/// most `limit`, and all but `stop` and `unload` throw what went wrong. Whoever makes one must `unload` it.
class Module {
 public:
  using Limit = std::chrono::milliseconds;

  Module(ScriptHost& host, ModuleSource source);
  virtual ~Module() = default;

  [[nodiscard]] const ModuleSource& source() const { return source_; }

  /// The map of its functions and classes.
  [[nodiscard]] const Value& names() const { return names_; }
  /// What its steps run for, and what its functions leave running passes to.
  [[nodiscard]] virtual std::shared_ptr<OwnerActivity> new_activity() const = 0;

  /// Runs its top level.
  virtual void initialise(Limit limit) = 0;
  /// Puts its names under `shared.NAME` in place of those of `replaced`, if any, in one change.
  void publish(const Module* replaced, Limit limit);
  /// After a `stop`, it first ends what the last `on_start` left running.
  virtual void start(Limit limit) = 0;
  /// From then on its observers, listeners and jobs are silent.
  virtual void stop(Limit limit) = 0;
  /// Takes its names away, unless another loading has replaced them, and ends its workspace.
  virtual void unload(Limit limit) = 0;

 protected:
  /// Runs `first` on the module's thread, and then takes the names away.
  void withdraw(Limit limit, std::function<void()> first);
  void logging_failure(std::string_view step, const std::function<void()>& body) const;

  ScriptHost& host_;
  const ModuleSource source_;
  ModuleThread thread_;
  Value names_ = Value::map();
};

enum class ModuleHook : std::uint8_t { start, stop };

std::string read_script(const std::filesystem::path& file);
/// Gives the map of its public names.
Value run_top_level(const ModuleSource& source, std::string_view code, HostedWorkspace& workspace);
/// Null where `names` lacks it.
Ref find_hook(const Value& names, ModuleHook hook);
/// Waits for one that is asynchronous.
Value call_hook(const Ref& function);

}  // namespace koine
