#include "kobject/observe/hook.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_set>

#include "kobject/activity_frame.h"
#include "kobject/log.h"
#include "kobject/observe/observation.h"

namespace koine {

/// One key of one object.
struct Hook::Site {
  /// Guarded by the table's lock.
  std::unordered_set<const Hook*> hooks;
  /// Held across the engine's `hook` and `unhook`, so that they alternate. Those may run scripts that observe.
  std::recursive_mutex switching;
  bool hooked = false;
};

struct Hook::Table {
  std::mutex mutex;
  std::map<std::pair<const KObject*, std::string>, std::shared_ptr<Site>> sites;
};

// The engines announce through free functions, so there is one table. Their threads outlive `main`, and so does it.
Hook::Table& Hook::table() {
  static auto* const table = new Table;
  return *table;
}

Hook::Hook(Ref object, std::string key, std::shared_ptr<Observation> observation)
    : object_(std::move(object)), key_(std::move(key)), observation_(std::move(observation)) {
  {
    const std::lock_guard lock(table().mutex);
    auto& site = table().sites[{object_.get(), key_}];
    if (!site) site = std::make_shared<Site>();
    site->hooks.insert(this);
    site_ = site;
  }
  try {
    reconcile();
  } catch (...) {
    refusal_ = current_error();
    if (!refusal_->is_stop()) return;
    leave();
    throw;
  }
}

Hook::~Hook() { leave(); }

void Hook::leave() {
  {
    const std::lock_guard lock(table().mutex);
    site_->hooks.erase(this);
  }
  try {
    // The hook must come off even where the script that cancels has been stopped.
    const ActivityFrame shield(std::make_shared<Activity>());
    reconcile();
  } catch (...) {
    log(LogLevel::warn, "an observed object could not be unhooked: " + current_error().report());
  }
}

void Hook::reconcile() {
  const std::lock_guard switching(site_->switching);
  std::unique_lock lock(table().mutex);
  if (site_->hooks.contains(this)) {
    lock.unlock();
    if (!site_->hooked) object_->hook(key_);
    site_->hooked = true;
    return;
  }
  if (site_->hooks.empty() && std::exchange(site_->hooked, false)) {
    lock.unlock();
    object_->unhook(key_);
    lock.lock();
  }
  const auto found = table().sites.find({object_.get(), key_});
  if (site_->hooks.empty() && found != table().sites.end() && found->second == site_) table().sites.erase(found);
}

std::vector<std::shared_ptr<Observation>> Hook::observations(const KObject& object, const std::string& key) {
  std::vector<std::shared_ptr<Observation>> found;
  {
    const std::lock_guard lock(table().mutex);
    const auto site = table().sites.find({&object, key});
    if (site == table().sites.end()) return found;
    for (const Hook* hook : site->second->hooks) found.push_back(hook->observation_);
  }
  std::ranges::sort(found, {}, [](const auto& observation) { return observation->rank(); });
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace koine
