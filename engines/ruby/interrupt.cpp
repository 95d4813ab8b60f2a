#include "engines/ruby/interrupt.h"

#include <ruby/debug.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "engines/ruby/errors.h"
#include "engines/ruby/runtime.h"
#include "engines/ruby/threads.h"
#include "kobject/log.h"
#include "kobject/thread.h"

namespace koine::ruby {
namespace {

/// A script that outlives this many insistent stops must be cancelling them from its `ensure` blocks.
constexpr int rounds_before_stop_traces = 2;
constexpr long most_traced_frames = 200;

std::atomic<bool> tracing = false;

/// Keeps a thread from leaving Ruby while another raises in it, which takes several steps.
class RaiseInProgress {
 public:
  RaiseInProgress(InRuby& ruby, VALUE thread) : ruby_(ruby), thread_(thread) {
    ++state_of(ruby, thread)->raises_in_progress;
  }
  RaiseInProgress(const RaiseInProgress&) = delete;
  RaiseInProgress& operator=(const RaiseInProgress&) = delete;
  ~RaiseInProgress() {
    if (ThreadState* state = state_of(ruby_, thread_)) --state->raises_in_progress;
  }

 private:
  InRuby& ruby_;
  VALUE thread_;
};

/// A worker takes interrupts only from the request that it serves, and from libraries' threads such as Timeout's.
bool accepts(const ThreadState& target, const ThreadState& sender) {
  if (target.role == Role::script) return true;
  if (target.role == Role::service || target.depth == 0) return false;
  return sender.activity_frame == nullptr ||
         (target.activity_frame != nullptr && target.activity_frame->activity() == sender.activity_frame->activity());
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
    const RaiseInProgress raising(ruby, thread);
    protect(ruby, yield);
  }
  return Qnil;
}

/// The compiled code of each frame on this thread's stack.
VALUE running_code(const rb_debug_inspector_t* stack, void* /*nothing*/) {
  const VALUE code = rb_ary_new();
  const long depth = std::min(RARRAY_LEN(rb_debug_inspector_backtrace_locations(stack)), most_traced_frames);
  for (long frame = 0; frame < depth; ++frame) rb_ary_push(code, rb_debug_inspector_frame_iseq_get(stack, frame));
  return code;
}

/// Past the grace a stop is a jump, which no `rescue` can catch.
VALUE escape_if_insistent(InRuby& ruby) {
  if (ruby.thread().urgency() != Urgency::insistent) return Qnil;
  if (on_own_stack()) escape(ruby);
  tracing = true;
  return send(ruby, glue().threads, rb_intern("leave_fiber"));
}

/// Runs where a stop is about to be raised.
VALUE meet_stop(InRuby& ruby) {
  if (ruby.thread().halt_rounds > rounds_before_stop_traces) {
    ruby.thread().halt_rounds = 0;
    tracing = true;
    const VALUE code = protect(ruby, [] { return rb_debug_inspector_open(running_code, nullptr); });
    send(ruby, glue().threads, rb_intern("add_stop_traces"), {code});
  }
  return escape_if_insistent(ruby);
}

VALUE is_unhandled(InRuby& /*ruby*/, VALUE signal) {
  struct sigaction action{};
  return boolean(sigaction(FIX2INT(signal), nullptr, &action) == 0 && action.sa_handler == SIG_DFL);
}

void raise_stop(InRuby& ruby, VALUE thread, ThreadState& state) {
  const Urgency urgency = state.outside ? Urgency::none : state.urgency();
  if (urgency == Urgency::none) return;
  const bool insistent = urgency == Urgency::insistent;
  if (insistent) ++state.halt_rounds;
  const Error reason = state.activity_frame->tell();
  // From here on other threads may run, and `state` may go.
  const RaiseInProgress raising(ruby, thread);
  const VALUE stop = stop_from(ruby, insistent ? glue().halt : glue().stop, reason);
  send(ruby, glue().threads, rb_intern("stop"), {thread, stop});
}

}  // namespace

void check_interrupts(InRuby& ruby) {
  protect(ruby, [] {
    rb_thread_check_ints();
    return Qnil;
  });
}

void drop_stale_interrupts(InRuby& ruby) {
  while (true) {
    try {
      return check_interrupts(ruby);
    } catch (const Jump& jump) {
      const VALUE exception = jump.rescue(ruby);
      if (NIL_P(exception)) throw;
      const Error error = error_from(ruby, exception);
      if (error.is_stop()) throw Error(error);
      log(LogLevel::warn, "Ruby's main thread ignored what came between requests: " + error.report());
    }
  }
}

void deliver_deferred_interrupts(InRuby& ruby) {
  ThreadState& thread = ruby.thread();
  while (!thread.deferred.empty()) {
    const VALUE interrupt = thread.deferred.front().get();
    thread.deferred.erase(thread.deferred.begin());
    send(ruby, interrupt, rb_intern("call"));
  }
}

void forget_interrupts(InRuby& ruby) {
  ThreadState& thread = ruby.thread();
  thread.deferred.clear();
  thread.halt_rounds = 0;
}

Error stop_of(ThreadState& thread) {
  if (thread.activity_frame != nullptr && thread.activity_frame->activity()->stopped())
    return thread.activity_frame->tell();
  return {Fault::cancelled, "the script was stopped"};
}

void raise_stops(InRuby& ruby) {
  VALUE threads = urgent_threads(ruby);
  bool any_resists = false;
  for (long index = 0; index < RARRAY_LEN(threads); ++index) {
    const VALUE thread = RARRAY_AREF(threads, index);
    ThreadState* state = state_of(ruby, thread);
    if (state == nullptr) continue;
    any_resists = any_resists || state->urgency() == Urgency::insistent;
    raise_stop(ruby, thread, *state);
  }
  if (!any_resists && tracing.exchange(false)) send(ruby, glue().threads, rb_intern("remove_stop_traces"));
  RB_GC_GUARD(threads);
}

bool has_stop_traces() { return tracing; }

void define_interrupts() {
  define_native<interrupt_safely>("interrupt_safely");
  define_native<is_unhandled>("unhandled?");
  define_native<meet_stop>("meet_stop");
  define_native<escape_if_insistent>("escape_if_insistent");
}

}  // namespace koine::ruby
