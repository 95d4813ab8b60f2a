#include "host/local_workspace.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "host/api.h"
#include "host/attachments.h"
#include "host/script_host.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"
#include "kobject/remembering_scope.h"

namespace koine {
namespace {

void run_ending_step(FunctionRef<void()> step) { logging_failure(LogLevel::warn, "while a workspace ended", step); }

}  // namespace

/// Keeps the scopes in place while it lives. It may die under any lock, so it leaves the work to another thread.
struct LocalWorkspace::Anchor {
  explicit Anchor(std::shared_ptr<LocalWorkspace> workspace) : workspace(std::move(workspace)) {}
  Anchor(const Anchor&) = delete;
  Anchor& operator=(const Anchor&) = delete;
  ~Anchor() {
    workspace->released();
    if (workspace->engines_in_use().empty()) {
      workspace->dissolve();
    } else {
      workspace->host_.threads().script_workers().run([ended = workspace] { ended->dissolve(); });
    }
  }

  std::shared_ptr<LocalWorkspace> workspace;
};

/// A workspace's own anchor, and those of all whose objects it has read, since what it stores may refer to them.
/// It holds no other lease, so leases make no cycle.
class LocalWorkspace::Lease {
 public:
  explicit Lease(std::shared_ptr<Anchor> own) : own_(std::move(own)) {}

  void add(const Lease& other) {
    if (&other == this) return;
    const std::scoped_lock lock(mutex_, other.mutex_);
    hold(other.own_);
    if (other.count() == 0) return;
    if (std::exchange(known_[other.serial_], other.count()) == other.count()) return;
    hold(other.first_borrowed_);
    for (const auto& anchor : other.more_borrowed_) hold(anchor);
  }

 private:
  static inline std::atomic<std::uint64_t> leases_ever = 0;

  [[nodiscard]] std::size_t count() const { return first_borrowed_ ? 1 + more_borrowed_.size() : 0; }

  void hold(const std::shared_ptr<Anchor>& anchor) {
    if (!first_borrowed_) first_borrowed_ = anchor;
    if (anchor != first_borrowed_) more_borrowed_.insert(anchor);
  }

  const std::uint64_t serial_ = ++leases_ever;
  const std::shared_ptr<Anchor> own_;
  mutable std::mutex mutex_;
  /// Most borrow from one workspace, for one request, and so need no table.
  std::shared_ptr<Anchor> first_borrowed_;
  std::unordered_set<std::shared_ptr<Anchor>> more_borrowed_;
  /// How much each other lease had borrowed when it was last added.
  std::unordered_map<std::uint64_t, std::size_t> known_;
};

LocalWorkspace::LocalWorkspace(ScriptHost& host)
    : host_(host), scopes_(host.engines().all().size()), making_(scopes_.size()), root_(std::make_shared<Activity>()) {}

void LocalWorkspace::take_own_lease() {
  const auto anchor = std::make_shared<Anchor>(shared_from_this());
  lease_ = std::make_shared<Lease>(anchor);
  anchor_ = anchor;
}

std::shared_ptr<LocalWorkspace> LocalWorkspace::current() {
  const Activity* activity = Activity::current();
  return activity == nullptr ? nullptr : std::dynamic_pointer_cast<LocalWorkspace>(activity->workspace());
}

Ref LocalWorkspace::api() {
  const std::lock_guard lock(mutex_);
  if (!api_) api_ = make_api(host_, weak_from_this());
  return api_;
}

std::optional<Value> LocalWorkspace::find_name(std::string_view name, const Scope& asker) {
  const std::uint32_t edition = RememberingScope::edition();
  // Null once the answer depends on something that may change unheard.
  const auto* keeper = dynamic_cast<const RememberingScope*>(&asker);
  for (std::size_t index = 0; index < host_.engines().all().size(); ++index) {
    const auto scope = scope_at(index);
    if (!scope || scope.get() == &asker) continue;
    const auto* const remembering = dynamic_cast<const RememberingScope*>(scope.get());
    const std::optional<Ref> known = remembering != nullptr ? remembering->recall_definition(name) : std::nullopt;
    if (!known) {
      keeper = nullptr;
      if (auto found = scope->definition(name)) return found;
    } else if (*known) {
      if (keeper != nullptr) keeper->remember_foreign(name, *known, edition);
      return *known;
    }
  }
  return std::nullopt;
}

std::shared_ptr<void> LocalWorkspace::lease() {
  const std::lock_guard lock(mutex_);
  if (lease_) return lease_;
  auto anchor = anchor_.lock();
  return anchor ? std::make_shared<Lease>(std::move(anchor)) : nullptr;
}

void LocalWorkspace::borrow(const std::shared_ptr<void>& lease, const Ref&) {
  const std::lock_guard lock(mutex_);
  if (!lease || !lease_) return;
  lease_->add(*static_cast<const Lease*>(lease.get()));
  has_borrowed_ = true;
}

void LocalWorkspace::return_borrowed() {
  std::shared_ptr<Lease> returned;
  const std::lock_guard lock(mutex_);
  if (!has_borrowed_ || !lease_ || !closers_.empty() || has_scopes(lock)) return;
  returned = std::exchange(lease_, std::make_shared<Lease>(anchor_.lock()));
  has_borrowed_ = false;
}

bool LocalWorkspace::has_scopes(const std::lock_guard<std::mutex>&) const {
  return std::ranges::any_of(scopes_, [](const auto& scope) { return scope != nullptr; });
}

std::shared_ptr<Scope> LocalWorkspace::scope_at(std::size_t index) const {
  const std::lock_guard lock(mutex_);
  return scopes_[index];
}

std::shared_ptr<Scope> LocalWorkspace::scope(std::string_view language) {
  const std::size_t index = host_.engines().index_of(language);
  if (auto known = scope_at(index)) return known;
  std::unique_lock making(making_[index], std::defer_lock);
  while (!making.try_lock_for(std::chrono::milliseconds(5))) check_stop();
  if (auto known = scope_at(index)) return known;
  const auto made = host_.engines().all()[index]->make_scope(shared_from_this());
  const std::lock_guard lock(mutex_);
  if (dissolved_) throw Error(Fault::not_found, "the workspace that this code came from has ended");
  RememberingScope::begin_edition();
  return scopes_[index] = made;
}

std::vector<std::shared_ptr<Scope>> LocalWorkspace::scopes() const {
  std::unique_lock lock(mutex_);
  auto made = scopes_;
  lock.unlock();
  std::erase(made, nullptr);
  return made;
}

std::vector<Engine*> LocalWorkspace::engines_in_use() const {
  std::vector<Engine*> engines;
  const std::lock_guard lock(mutex_);
  for (std::size_t index = 0; index < scopes_.size(); ++index) {
    if (scopes_[index]) engines.push_back(host_.engines().all()[index]);
  }
  return engines;
}

std::shared_ptr<Activity> LocalWorkspace::root() const {
  const std::lock_guard lock(mutex_);
  return root_;
}

void LocalWorkspace::stop_work(const Error& reason) {
  std::unique_lock lock(mutex_);
  const auto stopped = std::exchange(root_, std::make_shared<Activity>());
  lock.unlock();
  stopped->stop(reason);
}

LocalWorkspace::Invocation LocalWorkspace::invocation() const {
  const std::lock_guard lock(mutex_);
  return invocation_;
}

void LocalWorkspace::set_invocation(Invocation invocation) {
  const std::lock_guard lock(mutex_);
  std::swap(invocation_, invocation);
}

std::shared_ptr<Attachments> LocalWorkspace::attachments() {
  const std::lock_guard lock(mutex_);
  if (attachments_) return attachments_;
  attachments_ = std::make_shared<Attachments>(host_, weak_from_this());
  if (lease_ && !closing_) {
    closers_.emplace(closers_.begin(), [ending = attachments_] { ending->close(); });
  } else {
    attachments_->close();
  }
  return attachments_;
}

void LocalWorkspace::begin_closing() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  if (attachments_) attachments_->begin_closing();
}

void LocalWorkspace::on_close(std::function<void()> action) {
  {
    const std::lock_guard lock(mutex_);
    if (lease_) return closers_.push_back(std::move(action));
  }
  action();
}

bool LocalWorkspace::needs_engines_to_close() const {
  const std::lock_guard lock(mutex_);
  return !closers_.empty() || has_scopes(lock);
}

void LocalWorkspace::close() {
  std::unique_lock lock(mutex_);
  const auto held_to_the_end = std::move(lease_);
  const auto closers = std::move(closers_);
  lock.unlock();
  stop_work(Error(Fault::cancelled, "the workspace has ended"));
  for (const auto& closer : closers) run_ending_step(closer);
  for (const auto& scope : LocalWorkspace::scopes()) run_ending_step([&] { scope->close(); });
}

void LocalWorkspace::dissolve() {
  std::unique_lock lock(mutex_);
  dissolved_ = true;
  const auto dropped = std::exchange(scopes_, std::vector<std::shared_ptr<Scope>>(scopes_.size()));
  RememberingScope::begin_edition();
  const auto dropped_api = std::move(api_);
  const auto dropped_invocation = std::exchange(invocation_, {});
  lock.unlock();
  for (const auto& scope : dropped) {
    if (scope) run_ending_step([&] { scope->dissolve(); });
  }
}

}  // namespace koine
