#include "kobject/announce.h"

#include "kobject/delivery.h"
#include "kobject/observe/distant.h"
#include "kobject/observe/hook.h"
#include "kobject/observe/observation.h"

namespace koine {

void will_change(KObject& object, const std::string& key) {
  if (auto* distant = dynamic_cast<Distant*>(&object)) return distant->announce(key, false);
  const auto observations = Hook::observations(object, key);
  if (observations.empty()) return;
  Delivery::check_depth();
  Delivery::run_each(observations, [](const auto& observation) { observation->warn_of_assignment(); });
  auto next = observations.begin();
  try {
    for (; next != observations.end(); ++next) (*next)->begin_assignment(object, key);
  } catch (...) {
    while (next != observations.begin()) (*--next)->abandon_assignment(object, key);
    throw;
  }
}

void did_change(KObject& object, const std::string& key) {
  // The registry announces its own edits, so this is about an object in it that was edited in place.
  if (auto* node = dynamic_cast<Node*>(&object)) return node->touch(key);
  if (auto* distant = dynamic_cast<Distant*>(&object)) return distant->announce(key, true);

  // Every new value is read before any observer runs, since one may write again.
  std::vector<std::function<void()>> calls;
  for (const auto& observation : Hook::observations(object, key)) {
    calls.push_back(observation->end_assignment(object, key));
  }
  if (calls.empty()) return;
  Delivery::check_depth();
  Delivery::run(calls);
}

void abandon_change(KObject& object, const std::string& key) {
  for (const auto& observation : Hook::observations(object, key)) observation->abandon_assignment(object, key);
}

}  // namespace koine
