#pragma once

#include "engines/ruby/threads.h"
#include "kobject/error.h"

// Ruby takes interrupts as it gives the GVL back after a callback, and would jump over the foreign frames below.
// A mask would prevent that, at a price on every crossing. Instead Thread#raise and Thread#kill come through here,
// and wait in `ThreadState::deferred` while their target is outside Ruby.

namespace koine::ruby {

/// Lets Ruby take its interrupts, and switch threads.
void check_interrupts(InRuby& ruby);

/// Ruby sends its main thread the failures of other threads even between requests. They are not the next one's.
void drop_stale_interrupts(InRuby& ruby);

/// Throws the Jump of an interrupt that was deferred.
void deliver_deferred_interrupts(InRuby& ruby);

/// On arriving in Ruby: throws the stop that is due, or as above.
inline void deliver_due_interrupts(InRuby& ruby) {
  const ThreadState& thread = ruby.thread();
  if (thread.urgency() != Urgency::none) throw thread.activity_frame->tell();
  if (!thread.deferred.empty()) deliver_deferred_interrupts(ruby);
}

/// On leaving Ruby: marks the thread as outside, and takes any interrupt that had been sent already. So it may jump.
inline void seal_against_interrupts(InRuby& ruby) {
  ThreadState& thread = ruby.thread();
  while (thread.raises_in_progress > 0) rb_thread_schedule();
  thread.outside = true;
  rb_thread_check_ints();
}

/// A worker has left its outermost entry, so what was meant for that script must not reach the next.
void forget_interrupts(InRuby& ruby);

/// The reason why the thread's script was ended by `escape`.
Error stop_of(ThreadState& thread);

/// Raises the stop in each thread whose ActivityFrame has an urgency.
void raise_stops(InRuby& ruby);

/// Whether `raise_stops` has yet to tidy up after a script that resisted. For any thread.
bool has_stop_traces();

void define_interrupts();

}  // namespace koine::ruby
