#include "engines/js/watchdog.h"

#include <format>
#include <thread>
#include <utility>

#include "kobject/log.h"

namespace koine::js {
namespace {

constexpr std::chrono::milliseconds tick{20};

}  // namespace

void LoopWatchdog::start(void (*sample)()) {
  std::thread([this, sample] { watch(sample); }).detach();
}

void LoopWatchdog::begin_turn() {
  ++phase_;
  if (asleep_.exchange(false)) alarm_.notify();
}

void LoopWatchdog::end_turn() {
  const std::lock_guard lock(mutex_);
  ++phase_;
  unbooked_ = {};
  booked_.clear();
}

void LoopWatchdog::go_abroad(std::shared_ptr<Activity> activity) {
  const std::lock_guard lock(mutex_);
  abroad_ = std::move(activity);
}

void LoopWatchdog::queue_for_lock() {
  queueing_ = true;
  go_abroad(nullptr);
}

void LoopWatchdog::come_home() { queueing_ = false; }

std::chrono::milliseconds LoopWatchdog::charge(const std::shared_ptr<Activity>& activity) {
  const std::lock_guard lock(mutex_);
  return book(activity, std::exchange(unbooked_, {}));
}

void LoopWatchdog::forgive(const std::shared_ptr<Activity>& activity) {
  const std::lock_guard lock(mutex_);
  booked_.erase(activity);
}

std::chrono::milliseconds LoopWatchdog::book(const std::shared_ptr<Activity>& activity,
                                             std::chrono::milliseconds time) {
  if (activity->stopped()) return booked_[activity] += time;
  const auto budget = activity->callback_budget();
  if (!budget) return {};
  const auto held = booked_[activity] += time;
  if (held > *budget) {
    const auto message =
        std::format("a JavaScript callback held the event loop for more than {} ms and was stopped", budget->count());
    log(LogLevel::warn, message);
    activity->stop(Error(Fault::timeout, message));
  }
  return held;
}

void LoopWatchdog::watch(void (*sample)()) {
  for (std::uint64_t before = 0;;) {
    if (before % 2 == 0) {
      asleep_ = true;
      if (phase_ == before) alarm_.wait_through_stops();
    }
    std::this_thread::sleep_for(tick);

    const std::lock_guard lock(mutex_);
    const std::uint64_t phase = phase_;
    const auto held = std::exchange(before, phase) == phase ? tick : std::chrono::milliseconds{};
    if (abroad_) {
      book(abroad_, held);
    } else if (phase % 2 == 1 && !queueing_) {
      unbooked_ += held;
      sample();
    }
  }
}

}  // namespace koine::js
