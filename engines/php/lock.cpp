#include "engines/php/lock.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace koine::php {

Lock& php_lock() {
  // Scripts' threads outlive `main`, so this must too.
  static auto* const lock = new Lock;
  return *lock;
}

HeldLock::~HeldLock() {
  // First, because the next holder makes its own at once.
  kept_.reset();
  php_lock().release();
}

Lock::Entrant Lock::this_thread() {
  const Activity* activity = Activity::current();
  if (activity != nullptr && activity->parent()) activity = activity->parent().get();
  return {.thread = logical_thread(), .workspace = activity};
}

bool Lock::may_enter(const Entrant& entrant) const {
  if (holders_.empty()) return true;
  const Entrant& top = holders_.back();
  return top.thread == entrant.thread || (top.is_out && top.workspace != nullptr && top.workspace == entrant.workspace);
}

void Lock::pass_on() {
  if (!holders_.empty() && holders_.back().turn != nullptr) {
    return std::exchange(holders_.back().turn, nullptr)->notify();
  }
  const auto next = std::ranges::find_if(waiting_, [this](const Entrant& entrant) { return may_enter(entrant); });
  if (next == waiting_.end()) return;
  Signal* const turn = std::exchange(next->turn, nullptr);
  holders_.push_back(*next);
  waiting_.erase(next);
  turn->notify();
}

bool Lock::try_acquire() {
  const Entrant entrant = this_thread();
  const std::lock_guard lock(mutex_);
  if (!may_enter(entrant)) return false;
  holders_.push_back(entrant);
  return true;
}

void Lock::acquire() {
  Entrant entrant = this_thread();
  std::unique_lock lock(mutex_);
  if (may_enter(entrant)) return holders_.push_back(entrant);
  Signal turn;
  entrant.turn = &turn;
  waiting_.push_back(entrant);
  lock.unlock();
  try {
    turn.wait();
  } catch (...) {
    lock.lock();
    // The turn may have come together with the stop.
    if (waiting_.remove_if([&](const Entrant& other) { return other.turn == &turn; }) == 0) {
      holders_.pop_back();
      pass_on();
    }
    throw;
  }
}

void Lock::release() {
  const std::lock_guard lock(mutex_);
  holders_.pop_back();
  pass_on();
}

void Lock::step_out() {
  const std::lock_guard lock(mutex_);
  holders_.back().is_out = true;
  pass_on();
}

void Lock::step_in() {
  const LogicalThread thread = logical_thread();
  std::unique_lock lock(mutex_);
  Entrant& own = *std::ranges::find(holders_ | std::views::reverse, thread, &Entrant::thread);
  own.is_out = false;
  if (&own == &holders_.back()) return;
  Signal turn;
  own.turn = &turn;
  lock.unlock();
  turn.wait_through_stops();
}

bool Lock::is_running() const {
  const std::lock_guard lock(mutex_);
  return !holders_.empty() && !holders_.back().is_out;
}

}  // namespace koine::php
