#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "kobject/activity.h"
#include "kobject/engine.h"

namespace koine {

class Attachments;
class Runtime;

/// The scripts' half of a workspace: one scope for each language, made at first use. Thread-safe.
///
/// Scopes and their workspace hold each other. That ends when the workspace has been closed and the last lease on it
/// is gone: then the scopes are dissolved and dropped.
class ScriptWorkspace final : public Workspace, public std::enable_shared_from_this<ScriptWorkspace> {
 public:
  /// Whoever makes one must `close` it.
  static std::shared_ptr<ScriptWorkspace> make(Runtime& runtime);
  explicit ScriptWorkspace(Runtime& runtime);

  /// The workspace of the current Activity, or null.
  static std::shared_ptr<ScriptWorkspace> current();

  Ref api() override;
  std::optional<Value> find_name(std::string_view name, const Scope& asker) override;
  std::shared_ptr<void> lease() override;
  void borrow(const std::shared_ptr<void>& lease, const Ref& object) override;

  /// Lets go of what it has borrowed, if it has no scope. Only while its clients hold no object either.
  void return_borrowed();

  /// May enter the engine. Throws `Fault::not_found` for an unknown language.
  std::shared_ptr<Scope> scope(std::string_view language);
  /// Those made so far.
  std::vector<std::shared_ptr<Scope>> scopes() const;

  /// The parent of every Activity that runs for this workspace.
  std::shared_ptr<Activity> root() const;
  /// Stops all that runs for it now. Later work is not affected.
  void stop_work(const Error& reason);

  /// `koine.args` and `koine.env`.
  struct Invocation {
    Value args = Value::list();
    Value env = Value::map();
  };
  Invocation invocation() const;
  void set_invocation(Invocation invocation);

  /// Its observers, listeners and jobs.
  std::shared_ptr<Attachments> attachments();
  /// Silences those at once and takes no more, ahead of a `close` that may have to wait.
  void begin_closing();

  /// Runs `action` in `close`, or at once if that is past. It may enter engines.
  void on_close(std::function<void()> action);
  /// Whether `close` has scopes or actions to see to, and so may wait for an engine.
  bool needs_engines_to_close() const;
  void close();

 private:
  struct Anchor;
  class Lease;

  std::shared_ptr<Scope> scope_at(std::size_t index) const;
  bool has_scopes(const std::lock_guard<std::mutex>& lock) const;
  void dissolve();

  Runtime& runtime_;
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<Scope>> scopes_;
  /// One for each scope, held while that is made.
  std::vector<std::timed_mutex> making_;
  std::shared_ptr<Activity> root_;
  Ref api_;
  std::shared_ptr<Attachments> attachments_;
  Invocation invocation_;
  std::vector<std::function<void()>> closers_;
  /// Null once closed.
  std::shared_ptr<Lease> lease_;
  std::weak_ptr<Anchor> anchor_;
  bool has_borrowed_ = false;
  bool closing_ = false;
  bool dissolved_ = false;
};

}  // namespace koine
