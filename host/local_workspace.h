#pragma once

#include <mutex>

#include "host/hosted_workspace.h"

namespace koine {

class Attachments;
class ScriptHost;

/// A workspace whose scripts run in this process. An isolated one derives from it, for the code that it calls here.
///
/// Scopes and their workspace hold each other. That ends when the workspace has been closed and the last lease on it
/// is gone: then the scopes are dissolved and dropped.
class LocalWorkspace : public HostedWorkspace, public std::enable_shared_from_this<LocalWorkspace> {
 public:
  template <class Kind = LocalWorkspace, class... More>
  static std::shared_ptr<Kind> make(ScriptHost& host, More&&... more) {
    auto workspace = std::make_shared<Kind>(host, std::forward<More>(more)...);
    workspace->take_own_lease();
    return workspace;
  }
  /// For `make` alone.
  explicit LocalWorkspace(ScriptHost& host);

  /// The workspace of the current Activity, or null where it has none in this process.
  static std::shared_ptr<LocalWorkspace> current();

  Ref api() override;
  std::optional<Value> find_name(std::string_view name, const Scope& asker) override;
  std::shared_ptr<void> lease() override;
  void borrow(const std::shared_ptr<void>& lease, const Ref& object) override;

  std::shared_ptr<Scope> scope(std::string_view language) override;
  std::vector<std::shared_ptr<Scope>> scopes() const override;
  Invocation invocation() const override;
  void set_invocation(Invocation invocation) override;
  std::shared_ptr<Activity> root() const override;
  void stop_work(const Error& reason) override;
  void return_borrowed() override;
  void begin_closing() override;
  void on_close(std::function<void()> action) override;
  bool needs_engines_to_close() const override;
  void close() override;

  /// Its observers, listeners and jobs.
  std::shared_ptr<Attachments> attachments();
  /// Those in which it has a scope.
  std::vector<Engine*> engines_in_use() const;

 protected:
  /// It has been closed, and the last lease is gone. Any lock may be held.
  virtual void released() {}

 private:
  struct Anchor;
  class Lease;

  void take_own_lease();
  std::shared_ptr<Scope> scope_at(std::size_t index) const;
  bool has_scopes(const std::lock_guard<std::mutex>& lock) const;
  void dissolve();

  ScriptHost& host_;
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
