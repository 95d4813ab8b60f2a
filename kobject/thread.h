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

}  // namespace koine
