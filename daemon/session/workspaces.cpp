#include "daemon/session/workspaces.h"

#include <algorithm>
#include <cctype>

#include "daemon/isolation/isolated_workspace.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"

namespace koine {
namespace {

/// The daemon's instance, a dash and a number follow it.
constexpr std::string_view made_up_prefix = "isolated~";
/// Of a connection's made-up workspaces that have ended, so many still say why.
constexpr std::ptrdiff_t remembered_endings = 1024;

std::optional<Error> end_of(const WorkspaceQueue& workspace) {
  return workspace.isolated() != nullptr ? workspace.isolated()->end() : std::nullopt;
}

}  // namespace

Workspaces::Pointer Workspaces::make_private() {
  auto workspace = std::make_shared<WorkspaceQueue>(services_, "", nullptr);
  const std::lock_guard lock(mutex_);
  all_.insert(workspace);
  return workspace;
}

bool Workspaces::is_made_up(std::string_view name) {
  if (!name.starts_with(made_up_prefix)) return false;
  name.remove_prefix(made_up_prefix.size());
  return name.size() > instance_length + 1 && name[instance_length] == '-' &&
         std::ranges::all_of(name.substr(instance_length + 1), [](unsigned char next) { return std::isdigit(next); });
}

Workspaces::Pointer Workspaces::add(const Lock&, std::string_view name, bool is_isolated) {
  if (name.empty()) throw Error(Fault::invalid, "the parameter 'workspace' must not be empty");
  const std::size_t limit = services_.settings.limits.named_workspaces;
  if (named_.size() >= limit) throw Error::past_limit("number of named workspaces", limit, "max-named-workspaces");
  const auto isolated =
      is_isolated ? LocalWorkspace::make<IsolatedWorkspace>(services_.host, services_.settings) : nullptr;
  auto workspace = std::make_shared<WorkspaceQueue>(services_, std::string(name), isolated);
  if (isolated) {
    isolated->on_end([weak = std::weak_ptr(workspace)] {
      if (const auto ended = weak.lock()) ended->end_when_idle();
    });
  }
  all_.insert(workspace);
  named_.emplace(name, workspace);
  return workspace;
}

Workspaces::Pointer Workspaces::named(std::string_view name, Naming naming) {
  const Lock lock(mutex_);
  const auto found = named_.find(name);
  const bool exists = found != named_.end();
  const auto end = exists ? end_of(*found->second) : std::nullopt;
  if (naming == Naming::if_alive && (!exists || end)) return nullptr;
  if (end) throw Error(*end);
  if (!exists && is_made_up(name)) throw Error::ended({.reason = "closed"});
  if (naming == Naming::isolated && (!exists || found->second->isolated() == nullptr)) {
    throw Error(Fault::not_found, "there is no isolated workspace " + to_text(name.substr(0, 200)));
  }
  return exists ? found->second : add(lock, name, false);
}

Workspaces::Pointer Workspaces::open(std::string_view name) {
  if (is_made_up(name)) throw Error(Fault::denied, "a made-up name cannot be opened again");
  Pointer replaced;
  const Lock lock(mutex_);
  if (const auto found = named_.find(name); found != named_.end()) {
    if (!end_of(*found->second))
      throw Error(Fault::denied, "the workspace " + to_text(name.substr(0, 200)) + " is in use");
    replaced = std::move(named_.extract(found).mapped());
  }
  return add(lock, name, true);
}

Workspaces::Pointer Workspaces::open_for(const Caller& owner) {
  std::vector<Pointer> forgotten;
  const Lock lock(mutex_);
  std::vector<Pointer>& own = made_up_[owner.id];
  if (std::ssize(own) % remembered_endings == 0) {
    const auto ended = std::ranges::stable_partition(own, [](const Pointer& workspace) { return !end_of(*workspace); });
    const auto kept = ended.end() - std::min(std::ssize(ended), remembered_endings);
    forgotten.assign(ended.begin(), kept);
    own.erase(ended.begin(), kept);
    for (const Pointer& workspace : forgotten) named_.erase(workspace->name());
  }
  const std::string name = std::string(made_up_prefix) + services_.instance + "-" + std::to_string(++names_made_up_);
  return own.emplace_back(add(lock, name, true));
}

void Workspaces::close_made_up_for(const Caller& owner) {
  std::unique_lock lock(mutex_);
  const auto own = made_up_.extract(owner.id);
  lock.unlock();
  if (!own) return;
  for (const Pointer& workspace : own.mapped()) close(workspace);
}

Workspaces::Pointer Workspaces::find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = named_.find(name);
  return found == named_.end() ? nullptr : found->second;
}

bool Workspaces::close(const Pointer& workspace) {
  if (!workspace) return false;
  std::unique_lock lock(mutex_);
  const auto found = named_.find(workspace->name());
  if (found == named_.end() || found->second != workspace) return false;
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

bool Workspaces::has_isolated() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(all_, [](const Pointer& workspace) { return workspace->isolated() != nullptr; });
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
