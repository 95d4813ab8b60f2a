#include "store/cluster/lanes.h"

#include <algorithm>

#include "host/threads/threads.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"

namespace koine {
namespace {

constexpr std::chrono::seconds longest_wait_for_turn{1};
constexpr std::chrono::milliseconds between_looks_for_stops{20};
constexpr std::size_t most_turns = 1'000'000;

void call_in_background(Timers& timers, const std::function<void()>& call) {
  const auto activity = std::make_shared<Activity>();
  const auto budget = stop_times().background;
  const auto deadline = timers.after(budget, [activity, budget] {
    activity->stop(Error(Fault::timeout,
                         "it ran for more than " + std::to_string(budget.count()) + " ms (setting background-ms)"));
  });
  try {
    const ActivityFrame frame(activity);
    call();
  } catch (...) {
    log(LogLevel::error, "an observer or listener failed: " + current_error().report());
  }
  timers.cancel(deadline);
}

}  // namespace

Lanes::TurnRef Lanes::add(Turn turn) {
  auto added = std::make_shared<Turn>(std::move(turn));
  const Lock lock(mutex_);
  Lane& lane = lanes_[added->lane];
  if (lane.turns.size() < most_turns || added->writer != nullptr) {
    lane.turns.push_back(added);
    go_on(lock, added->lane);
  } else if (!std::exchange(lane.has_dropped, true)) {
    log(LogLevel::error, "a workspace's observers and listeners are " + std::to_string(most_turns) +
                             " calls behind the cluster, and miss the next ones");
  }
  return added;
}

bool Lanes::is_due(const Lock&, const TurnRef& turn) const {
  const Lane& lane = lanes_.at(turn->lane);
  if (lane.runner != nullptr && lane.runner != turn->writer) return false;
  // An observer's own write is heard at once, ahead of what is left of the write that it is being told.
  return *std::ranges::find_if(
             lane.turns, [&](const TurnRef& other) { return other == turn || other->writer != turn->writer; }) == turn;
}

void Lanes::take(const TurnRef& turn) {
  const Activity* const activity = Activity::current();
  const auto until = Clock::now() + longest_wait_for_turn;
  Lock lock(mutex_);
  while (!is_due(lock, turn)) {
    // What it would wait for may be waiting for this very thread.
    const bool may_deadlock = runners_.contains(logical_thread()) || threads_.holds_up_others();
    if (may_deadlock || Clock::now() >= until || (activity != nullptr && activity->stopped())) {
      lock.unlock();
      return leave(turn);
    }
    moved_.wait_for(lock, between_looks_for_stops);
  }
  run(lock, turn);
}

void Lanes::leave(const TurnRef& turn) {
  const Lock lock(mutex_);
  if (std::exchange(turn->writer, nullptr) != nullptr) go_on(lock, turn->lane);
}

void Lanes::run(Lock& lock, const TurnRef& turn) {
  Lane& lane = lanes_.at(turn->lane);
  lane.turns.erase(std::ranges::find(lane.turns, turn));
  const LogicalThread outer = std::exchange(lane.runner, logical_thread());
  const bool is_own = std::exchange(turn->writer, nullptr) != nullptr;
  runners_.insert(lane.runner);
  lock.unlock();
  std::optional<Error> failure;
  try {
    const auto call = std::exchange(turn->call, nullptr);
    is_own ? call() : call_in_background(threads_.timers(), call);
  } catch (...) {
    failure = current_error();
  }
  lock.lock();
  runners_.erase(runners_.find(std::exchange(lane.runner, outer)));
  moved_.notify_all();
  go_on(lock, turn->lane);
  if (failure) throw Error(*failure);
}

void Lanes::go_on(const Lock&, const void* key) {
  Lane& lane = lanes_.at(key);
  if (lane.has_worker || lane.runner != nullptr) return;
  if (lane.turns.empty()) {
    lanes_.erase(key);
  } else if (lane.turns.front()->writer == nullptr) {
    lane.has_worker = true;
    threads_.run_script([this, key] { work(key); });
  }
}

void Lanes::work(const void* key) {
  Lock lock(mutex_);
  Lane& lane = lanes_.at(key);
  while (lane.runner == nullptr && !lane.turns.empty() && lane.turns.front()->writer == nullptr)
    run(lock, TurnRef(lane.turns.front()));
  lane.has_worker = false;
  go_on(lock, key);
}

}  // namespace koine
