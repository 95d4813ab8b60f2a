#include "kobject/thread.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "kobject/error.h"

namespace koine {
namespace {

constexpr std::uintptr_t stack_reserve = std::uintptr_t{1} << 20U;

thread_local StackBounds bounds;
thread_local LogicalThread stands_for = nullptr;
thread_local int signal_setups = 0;
thread_local int distant_locks = 0;
std::atomic<LogicalThread> lock_keeper = nullptr;

std::uintptr_t stack_position() { return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)); }

}  // namespace

const StackBounds& stack_bounds() {
  if (bounds.high == 0) {
    pthread_attr_t attributes;
    void* low = nullptr;
    std::size_t size = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    bounds.low = reinterpret_cast<std::uintptr_t>(low);
    bounds.high = bounds.low + size;
  }
  return bounds;
}

bool on_own_stack() {
  const StackBounds& own = stack_bounds();
  const std::uintptr_t here = stack_position();
  return here >= own.low && here < own.high;
}

void check_stack() {
  const StackBounds& own = stack_bounds();
  const std::uintptr_t reserve = std::min(stack_reserve, (own.high - own.low) / 4);
  if (stack_position() - own.low < reserve) {
    throw Error(Fault::stack_overflow, "stack overflow: calls between languages are nested too deeply");
  }
}

std::size_t stack_left() { return stack_position() - stack_bounds().low; }

LogicalThread logical_thread() { return stands_for != nullptr ? stands_for : &bounds; }

StandIn::StandIn(LogicalThread waiting) : before_(std::exchange(stands_for, waiting)) {}

StandIn::~StandIn() { stands_for = before_; }

KeptLock::KeptLock() : before_(lock_keeper.exchange(logical_thread())) {}

KeptLock::~KeptLock() { lock_keeper = before_; }

bool KeptLock::held_here() { return lock_keeper == logical_thread() || distant_locks > 0; }

DistantKeptLock::DistantKeptLock() { ++distant_locks; }

DistantKeptLock::~DistantKeptLock() { --distant_locks; }

SignalSetup::SignalSetup() { ++signal_setups; }

SignalSetup::~SignalSetup() { --signal_setups; }

bool SignalSetup::active() { return signal_setups > 0; }

}  // namespace koine
