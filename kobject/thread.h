#pragma once

#include <cstddef>
#include <cstdint>

namespace koine {

struct StackBounds {
  std::uintptr_t low = 0;
  std::uintptr_t high = 0;
};

/// Of this thread's own stack, even when called from a Fiber's.
const StackBounds& stack_bounds();

/// False on a Fiber's stack, where no other engine may be entered in place.
bool on_own_stack();

/// Throws `Fault::stack_overflow` when too little stack is left to enter an engine, fail there and report it.
void check_stack();

/// The bytes that are left on this thread's own stack.
std::size_t stack_left();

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
