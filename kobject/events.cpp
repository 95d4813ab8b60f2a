#include "kobject/events.h"

#include <vector>

#include "kobject/delivery.h"

namespace koine {
namespace {

constexpr std::string_view every_event = "*";

void check_name(const std::string& name) {
  if (name.empty() || name.front() == '.' || name.back() == '.' || name.find("..") != std::string::npos) {
    throw Error(Fault::invalid, "the event name " + to_text(name) + " has an empty part");
  }
}

std::string_view parent_of(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? every_event : name.substr(0, dot);
}

}  // namespace

std::function<void()> Events::listen(const std::string& name, Listener listener) {
  check_name(name);
  const std::lock_guard lock(mutex_);
  listeners_[name].emplace(++last_id_, std::make_shared<const Listener>(std::move(listener)));
  return [this, name, id = last_id_] {
    std::shared_ptr<const Listener> dropped;
    const std::lock_guard lock(mutex_);
    const auto named = listeners_.find(name);
    if (named == listeners_.end()) return;
    if (auto entry = named->second.extract(id)) dropped = std::move(entry.mapped());
    if (named->second.empty()) listeners_.erase(named);
  };
}

bool Events::is_heard(std::string_view name) {
  const std::lock_guard lock(mutex_);
  while (name != every_event && !listeners_.contains(name)) name = parent_of(name);
  return listeners_.contains(name);
}

void Events::emit(const std::string& name, const Value& payload) {
  check_name(name);
  std::vector<std::pair<std::string_view, std::uint64_t>> audience;
  {
    const std::lock_guard lock(mutex_);
    for (std::string_view scope = name;; scope = parent_of(scope)) {
      if (const auto named = listeners_.find(scope); named != listeners_.end()) {
        for (const auto& [id, listener] : named->second) audience.emplace_back(scope, id);
      }
      if (scope == every_event) break;
    }
  }
  if (audience.empty()) return;
  Delivery::check_depth();
  // Each is looked up again at its turn, since an earlier one may have ended it.
  Delivery::run_each(audience, [&](const auto& member) {
    std::unique_lock lock(mutex_);
    const auto named = listeners_.find(member.first);
    if (named == listeners_.end() || !named->second.contains(member.second)) return;
    const auto listener = named->second.at(member.second);
    lock.unlock();
    (*listener)(name, payload);
  });
}

}  // namespace koine
