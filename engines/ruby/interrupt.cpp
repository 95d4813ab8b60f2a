#include "engines/ruby/interrupt.h"

#include <algorithm>

#include "engines/ruby/errors.h"
#include "engines/ruby/runtime.h"
#include "engines/ruby/threads.h"
#include "kobject/log.h"
#include "kobject/thread.h"

namespace koine::ruby {
namespace {

/// After this many insistent stops a script must be cancelling them from `ensure` blocks, so they come in bursts.
constexpr int rounds_before_bursts = 8;

/// Keeps a thread from leaving Ruby while another raises in it, which takes several steps.
class Aim {
 public:
  Aim(InRuby& ruby, VALUE thread) : ruby_(ruby), thread_(thread) { ++state_of(ruby, thread)->aimed_at; }
  Aim(const Aim&) = delete;
  Aim& operator=(const Aim&) = delete;
  ~Aim() {
    if (ThreadState* state = state_of(ruby_, thread_)) --state->aimed_at;
  }

 private:
  InRuby& ruby_;
  VALUE thread_;
};

Urgency urgency_of(const ThreadState& thread) {
  return thread.strand == nullptr ? Urgency::none : thread.strand->urgency();
}

/// A worker takes interrupts only from the request that it serves, and from libraries' threads such as Timeout's.
bool accepts(const ThreadState& target, const ThreadState& sender) {
  if (target.role == Role::script) return true;
  if (target.role == Role::service || target.depth == 0) return false;
  return sender.strand == nullptr ||
         (target.strand != nullptr && target.strand->activity() == sender.strand->activity());
}

/// Runs the block, which raises in `thread` or kills it, as soon as that is safe.
VALUE interrupt_safely(InRuby& ruby, VALUE thread) {
  const auto yield = [] { return rb_yield_values(0); };
  ThreadState* target = in_forked_child() ? nullptr : state_of(ruby, thread);
  if (target == nullptr || target == &ruby.thread()) return protect(ruby, yield);
  if (!accepts(*target, ruby.thread())) {
    log(LogLevel::warn, "ignored a Thread#raise or Thread#kill aimed at a thread that now has other work");
  } else if (target->outside) {
    target->deferred.emplace_back(ruby, rb_block_proc());
  } else {
    const Aim aim(ruby, thread);
    protect(ruby, yield);
  }
  return Qnil;
}

/// Runs where a stop is about to be raised. Past the grace it jumps instead, so that no `rescue` can catch it.
VALUE escape_if_insistent(InRuby& ruby, VALUE stop) {
  ThreadState& thread = ruby.thread();
  if (urgency_of(thread) != Urgency::insistent) return Qnil;
  if (thread.halts_queued > 0 && RTEST(rb_obj_is_kind_of(stop, glue().halt)) && --thread.halts_queued > 0) {
    // Ruby looks at its queue again only when prompted.
    rb_thread_wakeup_alive(rb_thread_current());
  }
  if (on_own_stack()) escape(ruby);
  return send(ruby, rb_fiber_current(), rb_intern("kill"));
}

void raise_stop(InRuby& ruby, VALUE thread, ThreadState& state) {
  const Urgency urgency = state.outside ? Urgency::none : urgency_of(state);
  if (urgency == Urgency::none) return;
  if (state.halts_queued > 0) {
    rb_thread_wakeup_alive(thread);
    return;
  }
  const bool insistent = urgency == Urgency::insistent;
  const int count = insistent ? std::max(1, ++state.halt_rounds - rounds_before_bursts) : 1;
  if (insistent) state.halts_queued = count;
  const Error reason = state.strand->tell();
  // From here on other threads may run, and `state` may go.
  const Aim aim(ruby, thread);
  const VALUE stop = stop_from(ruby, insistent ? glue().halt : glue().stop, reason);
  for (int sent = 0; sent < count; ++sent) send(ruby, glue().threads, rb_intern("stop"), {thread, stop});
}

}  // namespace

void check_interrupts(InRuby& ruby) {
  protect(ruby, [] {
    rb_thread_check_ints();
    return Qnil;
  });
}

void deliver_due_interrupts(InRuby& ruby) {
  ThreadState& thread = ruby.thread();
  if (urgency_of(thread) != Urgency::none) throw thread.strand->tell();
  while (!thread.deferred.empty()) {
    const VALUE interrupt = thread.deferred.front().get();
    thread.deferred.erase(thread.deferred.begin());
    send(ruby, interrupt, rb_intern("call"));
  }
}

void seal_against_interrupts(InRuby& ruby) {
  ThreadState& thread = ruby.thread();
  while (thread.aimed_at > 0) {
    protect(ruby, [] {
      rb_thread_schedule();
      return Qnil;
    });
  }
  thread.outside = true;
  check_interrupts(ruby);
}

void forget_interrupts(InRuby& ruby) {
  ThreadState& thread = ruby.thread();
  thread.deferred.clear();
  thread.halts_queued = 0;
  thread.halt_rounds = 0;
}

Error stop_of(ThreadState& thread) {
  if (thread.strand != nullptr && thread.strand->activity()->stopped()) return thread.strand->tell();
  return {Fault::cancelled, "the script was stopped"};
}

void raise_stops(InRuby& ruby) {
  VALUE threads = known_threads(ruby);
  for (long index = 0; index < RARRAY_LEN(threads); ++index) {
    const VALUE thread = RARRAY_AREF(threads, index);
    if (ThreadState* state = state_of(ruby, thread)) raise_stop(ruby, thread, *state);
  }
  RB_GC_GUARD(threads);
}

void define_interrupts() {
  define_native<interrupt_safely>("interrupt_safely");
  define_native<escape_if_insistent>("escape_if_insistent");
}

}  // namespace koine::ruby
