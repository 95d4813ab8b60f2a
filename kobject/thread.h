#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace koine {

struct StackBounds {
  std::uintptr_t low = 0;
  std::uintptr_t high = 0;
};

// For the functions below, which every call between languages uses. Empty until the first does.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local StackBounds known_stack_bounds;
void find_stack_bounds();
[[noreturn]] void refuse_deeper_calls();

/// Of this thread's own stack, even when called from a Fiber's.
inline const StackBounds& stack_bounds() {
  if (known_stack_bounds.high == 0) find_stack_bounds();
  return known_stack_bounds;
}

inline std::uintptr_t stack_position() { return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)); }

/// False on a Fiber's stack, where no other engine may be entered in place.
inline bool on_own_stack() {
  const StackBounds& own = stack_bounds();
  return stack_position() - own.low < own.high - own.low;
}

/// Throws `Fault::stack_overflow` when too little stack is left to enter an engine, fail there and report it.
inline void check_stack() {
  constexpr std::uintptr_t reserve = std::uintptr_t{1} << 20U;
  const StackBounds& own = stack_bounds();
  const std::uintptr_t left = stack_position() - own.low;
  if (left < reserve && left < (own.high - own.low) / 4) refuse_deeper_calls();
}

/// The bytes that are left on this thread's own stack.
std::size_t stack_left();

// For ThreadSlot alone.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local std::array<void*, 8> thread_slots;
std::size_t claim_thread_slot();

/// Leads a plug-in to one of its thread-local variables. To find that itself costs it a call each time, or else some of
/// the little room that libraries such as OpenMP need in order to load. A process has eight.
template <class State, State& (*Find)()>
class ThreadSlot {
 public:
  State& operator()() const {
    void*& known = thread_slots[index_];
    if (known == nullptr) [[unlikely]] {
      known = &Find();
    }
    return *static_cast<State*>(known);
  }

 private:
  std::size_t index_ = claim_thread_slot();
};

/// Names a chain of calls: a worker that serves a hand-over answers with the id of the thread that waits for it.
using LogicalThread = const void*;
LogicalThread logical_thread();

/// Makes this thread stand in for another while it lives.
class StandIn {
 public:
  explicit StandIn(LogicalThread waiting);
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn();

 private:
  LogicalThread before_;
};

/// Says, while it lives, that `logical_thread()` holds a lock which it cannot give up in mid-call. Whatever that chain
/// of calls waits for must then run on its stack. Only one chain at a time may hold one.
class KeptLock {
 public:
  KeptLock();
  KeptLock(const KeptLock&) = delete;
  KeptLock& operator=(const KeptLock&) = delete;
  ~KeptLock();

  static bool held_here();

 private:
  LogicalThread before_;
};

/// Says, while it lives, that this thread serves a chain of calls which holds a KeptLock in another process.
class DistantKeptLock {
 public:
  DistantKeptLock();
  DistantKeptLock(const DistantKeptLock&) = delete;
  DistantKeptLock& operator=(const DistantKeptLock&) = delete;
  ~DistantKeptLock();
};

/// Lets this thread install signal handlers and an alternate stack, which the daemon otherwise ignores once the
/// engines have started. Run no script meanwhile.
class SignalSetup {
 public:
  SignalSetup();
  SignalSetup(const SignalSetup&) = delete;
  SignalSetup& operator=(const SignalSetup&) = delete;
  ~SignalSetup();

  static bool active();
};

}  // namespace koine
