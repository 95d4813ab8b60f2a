#include "kobject/observe/unfinished.h"

#include "kobject/activity_frame.h"

namespace koine {
namespace {

using Runner = std::function<void(std::function<void()>)>;

/// Never destroyed, like the table of hooks.
Runner& current_runner() {
  static auto* const runner = new Runner([](const std::function<void()>& work) {
    const ActivityFrame shield(std::make_shared<Activity>());
    work();
  });
  return *runner;
}

}  // namespace

bool is_own_stop(const Error& error) {
  const Activity* activity = Activity::current();
  return error.is_stop() && activity != nullptr && activity->stopped();
}

void finish_elsewhere(std::function<void()> work) { current_runner()(std::move(work)); }

void take_unfinished_work(Runner runner) { current_runner() = std::move(runner); }

}  // namespace koine
