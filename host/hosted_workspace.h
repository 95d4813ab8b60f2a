#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "kobject/activity.h"
#include "kobject/engine.h"

namespace koine {

/// A workspace as its owner sees it, wherever its scripts run: it gives scopes and takes stops. Thread-safe.
/// Whoever makes one must `close` it.
class HostedWorkspace : public Workspace {
 public:
  /// `koine.args` and `koine.env`.
  struct Invocation {
    Value args = Value::list();
    Value env = Value::map();
  };

  /// Makes it at first use, and so may wait for the engine. Throws `Fault::not_found` for an unknown language.
  virtual std::shared_ptr<Scope> scope(std::string_view language) = 0;
  /// Those made so far.
  [[nodiscard]] virtual std::vector<std::shared_ptr<Scope>> scopes() const = 0;

  [[nodiscard]] virtual Invocation invocation() const = 0;
  virtual void set_invocation(Invocation invocation) = 0;

  /// The parent of every Activity that runs for this workspace.
  [[nodiscard]] virtual std::shared_ptr<Activity> root() const = 0;
  /// Stops all that runs for it now. Later work is not affected.
  virtual void stop_work(const Error& reason) = 0;
  /// Lets go of what it has borrowed, if it has no scope. Only while its clients hold no object either.
  virtual void return_borrowed() = 0;

  /// Silences its observers, listeners and jobs at once and takes no more, ahead of a `close` that may have to wait.
  virtual void begin_closing() = 0;
  /// Runs `action` in `close`, or at once if that is past. It may enter engines.
  virtual void on_close(std::function<void()> action) = 0;
  /// Whether `close` has scopes or actions to see to, and so may wait for an engine.
  [[nodiscard]] virtual bool needs_engines_to_close() const = 0;
  virtual void close() = 0;
};

}  // namespace koine
