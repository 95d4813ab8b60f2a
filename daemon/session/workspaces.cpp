#include "daemon/session/workspaces.h"

#include <algorithm>
#include <cctype>

#include "daemon/isolation/isolated_workspace.h"
#include "daemon/session/cluster.h"
#include "daemon/session/name_limits.h"
#include "daemon/session/sandboxes.h"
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

/// The guest's workspace that the main token knows by that name, or null.
Workspaces::Pointer guests_workspace(const auto& named, std::string_view name) {
  for (const auto& [owner, names] : named) {
    const std::string prefix = owner.qualify("");
    if (!owner.is_guest() || !name.starts_with(prefix)) continue;
    if (const auto found = names.find(name.substr(prefix.size())); found != names.end()) return found->second;
  }
  return nullptr;
}

void tell_of_free_name(const Services& services, const WorkspaceQueue& workspace) {
  if (services.cluster == nullptr || Workspaces::is_made_up(workspace.name())) return;
  services.cluster->hear_of_free_name(workspace.owner().qualify(workspace.name()));
}

void hear_of_end(WorkspaceQueue& workspace) {
  if (workspace.isolated()->is_sandbox()) log_end_of_sandbox(workspace);
  // A guest's private one also serves its connection's requests for the registry, and so lasts as long as that.
  workspace.name().empty() ? workspace.scripts()->begin_closing() : workspace.end_when_idle();
}

}  // namespace

WorkspaceOwner WorkspaceOwner::of(const Admission& admission) {
  if (!koine::is_guest(admission)) return {};
  return {.token = admission.scope->name, .user = admission.scope->user};
}

Workspaces::Pointer Workspaces::make(const Lock&, const WorkspaceOwner& owner, std::string name, bool is_isolated) {
  const auto isolated = is_isolated || owner.is_guest()
                            ? LocalWorkspace::make<IsolatedWorkspace>(services_.host, services_.settings)
                            : nullptr;
  auto workspace = std::make_shared<WorkspaceQueue>(services_, owner, std::move(name), isolated);
  if (isolated) {
    isolated->on_end([this, weak = std::weak_ptr(workspace)] {
      const auto ended = weak.lock();
      if (!ended) return;
      give_back_seat(ended);
      hear_of_end(*ended);
    });
    isolated_.insert(workspace);
  }
  all_.insert(workspace);
  return workspace;
}

Workspaces::Pointer Workspaces::make_private(const WorkspaceOwner& owner) {
  return make(Lock(mutex_), owner, "", false);
}

bool Workspaces::is_made_up(std::string_view name) {
  if (!name.starts_with(made_up_prefix)) return false;
  name.remove_prefix(made_up_prefix.size());
  return name.size() > instance_length + 1 && name[instance_length] == '-' &&
         std::ranges::all_of(name.substr(instance_length + 1), [](unsigned char next) { return std::isdigit(next); });
}

std::string_view Workspaces::maker_of(std::string_view name) {
  return is_made_up(name) ? name.substr(made_up_prefix.size(), instance_length) : "";
}

Workspaces::Pointer Workspaces::add(const Lock& lock, const WorkspaceOwner& owner, std::string_view name,
                                    bool is_isolated) {
  if (name.empty()) throw Error(Fault::invalid, "the parameter 'workspace' must not be empty");
  if (owner.is_guest() && name.size() > longest_guests_name) {
    throw Error(Fault::limit, "the name of a sandbox may have " + std::to_string(longest_guests_name) + " bytes");
  }
  if (!owner.is_guest() && guests_workspace(named_, name)) {
    throw Error(Fault::denied, "the workspace " + to_text(name.substr(0, 200)) +
                                   " is a guest's, whose name only cancel and workspace.close take");
  }
  const Limits& limits = services_.settings.limits;
  Names& names = named_[owner];
  if (const std::size_t most = limits.isolated_workspaces + remembered_endings;
      owner.is_guest() && names.size() >= most) {
    std::erase_if(names, [this](const auto& entry) {
      const bool has_ended = end_of(*entry.second).has_value();
      if (has_ended) tell_of_free_name(services_, *entry.second);
      return has_ended;
    });
    if (names.size() >= most)
      throw Error(Fault::limit, "a token may have " + std::to_string(most) + " names of workspaces in use");
  }
  if (names.size() >= limits.named_workspaces) {
    throw Error::past_limit("number of named workspaces", limits.named_workspaces, "max-named-workspaces");
  }
  return names[std::string(name)] = make(lock, owner, std::string(name), is_isolated);
}

Workspaces::Pointer Workspaces::look_up(const Lock&, const WorkspaceOwner& owner, std::string_view name) const {
  const auto names = named_.find(owner);
  if (names == named_.end()) return nullptr;
  const auto found = names->second.find(name);
  return found == names->second.end() ? nullptr : found->second;
}

bool Workspaces::free_name(const Lock& lock, const Pointer& workspace) {
  if (look_up(lock, workspace->owner(), workspace->name()) != workspace) return false;
  const auto names = named_.find(workspace->owner());
  names->second.erase(workspace->name());
  if (names->second.empty()) named_.erase(names);
  tell_of_free_name(services_, *workspace);
  return true;
}

Workspaces::Pointer Workspaces::named(const WorkspaceOwner& owner, std::string_view name, Naming naming) {
  const Lock lock(mutex_);
  Pointer found = look_up(lock, owner, name);
  const auto end = found ? end_of(*found) : std::nullopt;
  if (naming == Naming::if_alive && (!found || end)) return nullptr;
  if (end) throw Error(*end);
  if (!found && is_made_up(name)) throw Error::ended({.reason = "closed"});
  if (naming == Naming::isolated && (!found || found->isolated() == nullptr)) {
    throw Error(Fault::not_found, "there is no isolated workspace " + to_text(name.substr(0, 200)));
  }
  return found ? std::move(found) : add(lock, owner, name, false);
}

Workspaces::Pointer Workspaces::open(const WorkspaceOwner& owner, std::string_view name) {
  if (is_made_up(name)) throw Error(Fault::denied, "a made-up name cannot be opened again");
  Pointer replaced;
  const Lock lock(mutex_);
  replaced = look_up(lock, owner, name);
  if (replaced) {
    if (!end_of(*replaced)) throw Error(Fault::denied, "the workspace " + to_text(name.substr(0, 200)) + " is in use");
    free_name(lock, replaced);
  }
  return add(lock, owner, name, true);
}

Workspaces::Pointer Workspaces::open_for(const WorkspaceOwner& owner, const Caller& connection) {
  std::vector<Pointer> forgotten;
  const Lock lock(mutex_);
  std::vector<Pointer>& own = made_up_[connection.id];
  if (std::ssize(own) % remembered_endings == 0) {
    const auto ended = std::ranges::stable_partition(own, [](const Pointer& workspace) { return !end_of(*workspace); });
    const auto kept = ended.end() - std::min(std::ssize(ended), remembered_endings);
    forgotten.assign(ended.begin(), kept);
    own.erase(ended.begin(), kept);
    for (const Pointer& workspace : forgotten) free_name(lock, workspace);
  }
  const std::string name = std::string(made_up_prefix) + services_.instance + "-" + std::to_string(++names_made_up_);
  return own.emplace_back(add(lock, owner, name, true));
}

void Workspaces::close_made_up_for(const Caller& connection) {
  std::unique_lock lock(mutex_);
  const auto own = made_up_.extract(connection.id);
  lock.unlock();
  if (!own) return;
  for (const Pointer& workspace : own.mapped()) close(workspace);
}

Workspaces::Pointer Workspaces::find(const WorkspaceOwner& owner, std::string_view name) const {
  const Lock lock(mutex_);
  if (Pointer own = look_up(lock, owner, name); own || owner.is_guest()) return own;
  return guests_workspace(named_, name);
}

bool Workspaces::forget(const Pointer& workspace) {
  if (!workspace || !free_name(Lock(mutex_), workspace)) return false;
  workspace->end_when_idle();
  return true;
}

bool Workspaces::close(const Pointer& workspace) {
  if (!forget(workspace)) return false;
  workspace->abort_all(Error(Fault::cancelled, "the workspace was closed"));
  workspace->scripts()->begin_closing();
  return true;
}

void Workspaces::take_seat(const Pointer& workspace, std::size_t most) {
  const auto refusal = [most] {
    return Error::past_limit("number of this token's workspaces", most, "max-workspaces");
  };
  if (!take_own_seat(workspace, most)) throw refusal();
  if (services_.cluster == nullptr) return;
  try {
    auto seat = services_.cluster->take_seat(workspace->owner(), most);
    if (!seat) throw refusal();
    const Lock lock(mutex_);
    if (const auto own = seated_.find(workspace); own != seated_.end()) own->second = std::move(seat);
  } catch (...) {
    give_back_seat(workspace);
    throw;
  }
}

bool Workspaces::take_own_seat(const Pointer& workspace, std::size_t most) {
  using std::chrono::milliseconds;
  // A client that hangs up and comes back at once must not meet its own last connection's sandbox.
  const auto patience = Clock::now() + 2 * milliseconds(services_.settings.waits.give_up);
  for (Signal pause;; pause.wait(Clock::now() + milliseconds(2))) {
    const Lock lock(mutex_);
    std::size_t taken = 0;
    bool one_is_ending = false;
    for (const auto& [other, seat] : seated_) {
      if (other->owner() != workspace->owner() || end_of(*other)) continue;
      ++taken;
      one_is_ending = one_is_ending || other->is_ending();
    }
    if (taken < most) seated_.try_emplace(workspace);
    if (taken < most || !one_is_ending || Clock::now() >= patience) return taken < most;
  }
}

void Workspaces::give_back_seat(const Pointer& workspace) {
  const Lock lock(mutex_);
  seated_.erase(workspace);
}

std::vector<Workspaces::Pointer> Workspaces::all_named(const WorkspaceOwner& owner) const {
  const std::lock_guard lock(mutex_);
  std::vector<Pointer> found;
  const auto [first, last] = owner.is_guest() ? named_.equal_range(owner) : std::pair(named_.begin(), named_.end());
  for (auto names = first; names != last; ++names) {
    for (const auto& [name, workspace] : names->second) found.push_back(workspace);
  }
  return found;
}

std::vector<Workspaces::Pointer> Workspaces::all() const {
  const std::lock_guard lock(mutex_);
  return {all_.begin(), all_.end()};
}

bool Workspaces::has_isolated() const {
  const std::lock_guard lock(mutex_);
  return !isolated_.empty();
}

std::size_t Workspaces::processes() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count_if(isolated_, [](const Pointer& workspace) {
    return !end_of(*workspace) && (!workspace->name().empty() || workspace->isolated()->has_started());
  });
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
  isolated_.erase(workspace);
  seated_.erase(workspace);
  if (!held_thread) return;
  --holding_threads_;
  services_.threads.script_workers().exempt(-1);
}

}  // namespace koine
