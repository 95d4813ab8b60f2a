#include "daemon/session/workspaces.h"

#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"

namespace koine {

Workspaces::Pointer Workspaces::make_private() {
  auto workspace = std::make_shared<WorkspaceQueue>(services_, "");
  const std::lock_guard lock(mutex_);
  all_.insert(workspace);
  return workspace;
}

Workspaces::Pointer Workspaces::named(std::string_view name) {
  if (name.empty()) throw Error(Fault::invalid, "the parameter 'workspace' must not be empty");
  const std::lock_guard lock(mutex_);
  if (const auto found = named_.find(name); found != named_.end()) return found->second;
  const std::size_t limit = services_.settings.limits.named_workspaces;
  if (named_.size() >= limit) throw Error::past_limit("number of named workspaces", limit, "max-named-workspaces");
  auto workspace = std::make_shared<WorkspaceQueue>(services_, std::string(name));
  all_.insert(workspace);
  named_.emplace(name, workspace);
  return workspace;
}

Workspaces::Pointer Workspaces::find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = named_.find(name);
  return found == named_.end() ? nullptr : found->second;
}

bool Workspaces::close(std::string_view name) {
  std::unique_lock lock(mutex_);
  const auto found = named_.find(name);
  if (found == named_.end()) return false;
  const auto closed = named_.extract(found);
  lock.unlock();
  closed.mapped()->end_when_idle();
  closed.mapped()->abort_all(Error(Fault::cancelled, "the workspace was closed"));
  closed.mapped()->scripts()->begin_closing();
  return true;
}

std::vector<Workspaces::Pointer> Workspaces::all_named() const {
  const std::lock_guard lock(mutex_);
  std::vector<Pointer> found;
  found.reserve(named_.size());
  for (const auto& [name, workspace] : named_) found.push_back(workspace);
  return found;
}

std::vector<Workspaces::Pointer> Workspaces::all() const {
  const std::lock_guard lock(mutex_);
  return {all_.begin(), all_.end()};
}

std::size_t Workspaces::holding_threads() const {
  const std::lock_guard lock(mutex_);
  return holding_threads_;
}

void Workspaces::take_thread() {
  const std::size_t limit = services_.settings.limits.workspace_threads;
  const std::lock_guard lock(mutex_);
  if (holding_threads_ >= limit)
    throw Error::past_limit("number of workspaces that hold a thread", limit, "max-workspace-threads");
  ++holding_threads_;
  services_.threads.script_workers().exempt(1);
}

bool Workspaces::take_extra_thread() {
  const std::lock_guard lock(mutex_);
  if (extra_threads_ >= services_.settings.limits.queued_requests) return false;
  ++extra_threads_;
  services_.threads.script_workers().exempt(1);
  return true;
}

void Workspaces::give_back_extra_thread() {
  const std::lock_guard lock(mutex_);
  --extra_threads_;
  services_.threads.script_workers().exempt(-1);
}

void Workspaces::ended(const Pointer& workspace, bool held_thread) {
  const std::lock_guard lock(mutex_);
  all_.erase(workspace);
  if (!held_thread) return;
  --holding_threads_;
  services_.threads.script_workers().exempt(-1);
}

}  // namespace koine
