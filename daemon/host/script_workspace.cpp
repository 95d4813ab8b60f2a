#include "daemon/host/script_workspace.h"

#include <algorithm>

#include "daemon/host/runtime.h"
#include "daemon/script/api.h"
#include "daemon/script/attachments.h"
#include "kobject/log.h"

namespace koine {
namespace {

/// A workspace that reads other workspaces' functions all day must not keep every one of those alive.
constexpr std::size_t most_anchors = 16;

void logging_failure(const std::function<void()>& step) {
  try {
    step();
  } catch (...) {
    log(LogLevel::warn, "while a workspace ended: " + current_error().report());
  }
}

}  // namespace

/// Keeps the scopes in place while it lives. It may die under any lock, so it leaves the work to another thread.
struct ScriptWorkspace::Anchor {
  explicit Anchor(std::shared_ptr<ScriptWorkspace> workspace) : workspace(std::move(workspace)) {}
  Anchor(const Anchor&) = delete;
  Anchor& operator=(const Anchor&) = delete;
  ~Anchor() {
    if (workspace->scopes().empty()) {
      workspace->dissolve();
    } else {
      workspace->runtime_.script_workers().run([ended = workspace] { ended->dissolve(); });
    }
  }

  std::shared_ptr<ScriptWorkspace> workspace;
};

ScriptWorkspace::ScriptWorkspace(Runtime& runtime)
    : runtime_(runtime), scopes_(runtime.engines().all().size()), root_(std::make_shared<Activity>()) {}

std::shared_ptr<ScriptWorkspace> ScriptWorkspace::make(Runtime& runtime) {
  auto workspace = std::make_shared<ScriptWorkspace>(runtime);
  workspace->lease_ = std::make_shared<Anchors>(1, std::make_shared<Anchor>(workspace));
  workspace->anchor_ = workspace->lease_->front();
  return workspace;
}

std::shared_ptr<ScriptWorkspace> ScriptWorkspace::current() {
  const Activity* activity = Activity::current();
  return activity == nullptr ? nullptr : std::static_pointer_cast<ScriptWorkspace>(activity->workspace());
}

Ref ScriptWorkspace::api() {
  const std::lock_guard lock(mutex_);
  if (!api_) api_ = make_api(runtime_, weak_from_this());
  return api_;
}

std::optional<Value> ScriptWorkspace::find_name(std::string_view name, const Scope& asker) {
  for (std::size_t index = 0; index < runtime_.engines().all().size(); ++index) {
    const auto scope = scope_at(index);
    if (!scope || scope.get() == &asker) continue;
    if (auto found = scope->definition(name)) return found;
  }
  return std::nullopt;
}

std::shared_ptr<void> ScriptWorkspace::lease() {
  const std::lock_guard lock(mutex_);
  if (lease_) return lease_;
  auto anchor = anchor_.lock();
  return anchor ? std::make_shared<Anchors>(1, std::move(anchor)) : nullptr;
}

void ScriptWorkspace::borrow(const std::shared_ptr<void>& lease, const Ref&) {
  if (!lease) return;
  const Anchors& wanted = *static_cast<const Anchors*>(lease.get());
  std::shared_ptr<Anchors> replaced;
  const std::lock_guard lock(mutex_);
  // The first anchor is that of the workspace that stored the object, which matters most.
  if (!lease_ || std::ranges::find(*lease_, wanted.front()) != lease_->end()) return;
  auto merged = std::make_shared<Anchors>(1, lease_->front());
  for (const Anchors* source : std::initializer_list<const Anchors*>{&wanted, lease_.get()}) {
    for (const auto& anchor : *source) {
      if (merged->size() < most_anchors && std::ranges::find(*merged, anchor) == merged->end())
        merged->push_back(anchor);
    }
  }
  replaced = std::exchange(lease_, std::move(merged));
}

std::shared_ptr<Scope> ScriptWorkspace::scope_at(std::size_t index) const {
  const std::lock_guard lock(mutex_);
  return scopes_[index];
}

std::shared_ptr<Scope> ScriptWorkspace::scope(std::string_view language) {
  const std::size_t index = runtime_.engines().index_of(language);
  if (auto known = scope_at(index)) return known;
  const auto made = runtime_.engines().all()[index]->make_scope(shared_from_this());
  const std::lock_guard lock(mutex_);
  if (dissolved_) throw Error(Fault::not_found, "the workspace that this code came from has ended");
  if (!scopes_[index]) scopes_[index] = made;
  return scopes_[index];
}

std::vector<std::shared_ptr<Scope>> ScriptWorkspace::scopes() const {
  std::unique_lock lock(mutex_);
  auto made = scopes_;
  lock.unlock();
  std::erase(made, nullptr);
  return made;
}

std::shared_ptr<Activity> ScriptWorkspace::root() const {
  const std::lock_guard lock(mutex_);
  return root_;
}

void ScriptWorkspace::stop_work(const Error& reason) {
  std::unique_lock lock(mutex_);
  const auto stopped = std::exchange(root_, std::make_shared<Activity>());
  lock.unlock();
  stopped->stop(reason);
}

ScriptWorkspace::Invocation ScriptWorkspace::invocation() const {
  const std::lock_guard lock(mutex_);
  return invocation_;
}

void ScriptWorkspace::set_invocation(Invocation invocation) {
  const std::lock_guard lock(mutex_);
  std::swap(invocation_, invocation);
}

std::shared_ptr<Attachments> ScriptWorkspace::attachments() {
  const std::lock_guard lock(mutex_);
  if (attachments_) return attachments_;
  attachments_ = std::make_shared<Attachments>(runtime_, weak_from_this());
  if (lease_ && !closing_) {
    closers_.emplace(closers_.begin(), [ending = attachments_] { ending->close(); });
  } else {
    attachments_->close();
  }
  return attachments_;
}

void ScriptWorkspace::begin_closing() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  if (attachments_) attachments_->begin_closing();
}

void ScriptWorkspace::on_close(std::function<void()> action) {
  {
    const std::lock_guard lock(mutex_);
    if (lease_) return closers_.push_back(std::move(action));
  }
  action();
}

bool ScriptWorkspace::needs_engines_to_close() const {
  const std::lock_guard lock(mutex_);
  return !closers_.empty() || std::ranges::any_of(scopes_, [](const auto& scope) { return scope != nullptr; });
}

void ScriptWorkspace::close() {
  std::unique_lock lock(mutex_);
  const auto held_to_the_end = std::move(lease_);
  const auto closers = std::move(closers_);
  lock.unlock();
  stop_work(Error(Fault::cancelled, "the workspace has ended"));
  for (const auto& closer : closers) logging_failure(closer);
  for (const auto& scope : scopes()) logging_failure([&] { scope->close(); });
}

void ScriptWorkspace::dissolve() {
  std::unique_lock lock(mutex_);
  dissolved_ = true;
  const auto dropped = std::exchange(scopes_, std::vector<std::shared_ptr<Scope>>(scopes_.size()));
  const auto dropped_api = std::move(api_);
  const auto dropped_invocation = std::exchange(invocation_, {});
  lock.unlock();
  for (const auto& scope : dropped) {
    if (scope) logging_failure([&] { scope->dissolve(); });
  }
}

}  // namespace koine
