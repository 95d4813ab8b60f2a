#include "kobject/observe/dependent_keys.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "kobject/observe/distant.h"
#include "kobject/observe/hook.h"
#include "kobject/observe/observation.h"

namespace koine {
namespace {

struct Table {
  std::mutex mutex;
  std::map<std::weak_ptr<const KObject>, std::map<std::string, std::vector<Path>>, std::owner_less<>> objects;
  std::size_t next_sweep = 0;
};

/// Never destroyed, like the table of hooks.
Table& table() {
  static auto* const table = new Table;
  return *table;
}

}  // namespace

void add_dependencies(const Ref& object, const std::string& key, const std::vector<Path>& paths) {
  {
    auto& [mutex, objects, next_sweep] = table();
    const std::lock_guard lock(mutex);
    if (objects.size() >= next_sweep) {
      std::erase_if(objects, [](const auto& entry) { return entry.first.expired(); });
      next_sweep = 2 * objects.size() + 1;
    }
    auto& known = objects[object][key];
    for (const Path& path : paths) {
      if (std::ranges::find(known, path) == known.end()) known.push_back(path);
    }
  }
  for (const auto& observation : Hook::observations(*object, key)) observation->relink();
}

std::function<void()> declare_dependencies(const Ref& object, const std::string& key, const std::vector<Path>& paths) {
  std::vector<std::shared_ptr<Observation>> observations;
  if (const auto node = std::dynamic_pointer_cast<Node>(object)) {
    for (const Path& path : paths)
      observations.push_back(Observation::start(node, path, {}, [node, key](const Change&) { node->touch(key); }));
  } else if (auto* distant = dynamic_cast<Distant*>(object.get())) {
    distant->depend(key, paths);
  } else {
    add_dependencies(object, key, paths);
  }
  return [object, observations] {
    for (const auto& observation : observations) observation->cancel();
  };
}

std::vector<Path> dependencies_of(const KObject& object, const std::string& key) {
  const std::lock_guard lock(table().mutex);
  const auto keys = table().objects.find(object.weak_from_this());
  if (keys == table().objects.end()) return {};
  const auto paths = keys->second.find(key);
  return paths != keys->second.end() ? paths->second : std::vector<Path>{};
}

}  // namespace koine
