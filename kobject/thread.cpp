#include "kobject/thread.h"

#include <pthread.h>

#include <atomic>
#include <utility>

#include "kobject/error.h"
#include "kobject/thread_mark.h"

namespace koine {
namespace {

thread_local LogicalThread stands_for = nullptr;
thread_local int signal_setups = 0;
thread_local int distant_locks = 0;
std::atomic<LogicalThread> lock_keeper = nullptr;

}  // namespace

constinit thread_local StackBounds known_stack_bounds;
constinit thread_local bool is_thread_marked = false;
constinit thread_local std::array<void*, 8> thread_slots{};

std::size_t claim_thread_slot() {
  static std::atomic<std::size_t> claimed = 0;
  const std::size_t index = claimed++;
  if (index >= thread_slots.size()) throw Error(Fault::limit, "the plug-ins need more ThreadSlots than there are");
  return index;
}

void find_stack_bounds() {
  pthread_attr_t attributes;
  void* low = nullptr;
  std::size_t size = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  known_stack_bounds.low = reinterpret_cast<std::uintptr_t>(low);
  known_stack_bounds.high = known_stack_bounds.low + size;
}

void refuse_deeper_calls() {
  throw Error(Fault::stack_overflow, "stack overflow: calls between languages are nested too deeply");
}

std::size_t stack_left() { return stack_position() - stack_bounds().low; }

LogicalThread logical_thread() { return stands_for != nullptr ? stands_for : &known_stack_bounds; }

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
