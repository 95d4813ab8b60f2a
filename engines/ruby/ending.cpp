#include "engines/ruby/ending.h"

#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>

#include "engines/ruby/convert.h"
#include "engines/ruby/errors.h"
#include "engines/ruby/runtime.h"
#include "engines/ruby/threads.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"

namespace koine::ruby {
namespace {

constexpr int signal_status_base = 128;

std::atomic<bool> hooks_done = false;
std::atomic<bool> ended = false;
std::atomic<int> fatal_signal = 0;
Signal finalized;

/// The exception that ended the program, and the latest of its own and its hooks'.
VALUE program_failure = Qnil;
VALUE last_failure = Qnil;
/// Set while this thread runs the exit hooks.
thread_local std::jmp_buf* way_out = nullptr;

/// Ruby runs its hooks only on the way to its finalizers. This is the last hook, and leaves before those.
void leave_after_hooks(VALUE /*nothing*/) {
  last_failure = rb_errinfo();
  if (way_out != nullptr && !in_forked_child()) std::longjmp(*way_out, 1);  // NOLINT(cert-err52-cpp)
}

void run_hooks(InRuby& ruby, VALUE failure) {
  // The jump passes only frames of Ruby's C code, whose tags `protect` takes off.
  protect(ruby, [failure] {
    std::jmp_buf here;
    way_out = &here;
    rb_set_errinfo(failure);
    if (setjmp(here) == 0) ruby_finalize();  // NOLINT(cert-err52-cpp)
    way_out = nullptr;
    rb_set_end_proc(leave_after_hooks, Qnil);
    return Qnil;
  });
  rb_set_errinfo(Qnil);
}

/// Ruby also notes a signal on the error for a broken standard stream.
int signal_of(VALUE exception) {
  if (!is_a(exception, rb_eSignal) && !is_a(exception, rb_eSystemCallError)) return 0;
  const VALUE number = rb_attr_get(exception, rb_intern("signo"));
  return RB_FIXNUM_P(number) ? FIX2INT(number) : 0;
}

int status_of(VALUE exception) {
  if (const int number = signal_of(exception)) return signal_status_base + number;
  const VALUE status = is_a(exception, rb_eSystemExit) ? rb_attr_get(exception, rb_intern("status")) : Qnil;
  return RB_FIXNUM_P(status) ? static_cast<int>(FIX2LONG(status)) : EXIT_FAILURE;
}

/// Ruby prints a hook's failure just as it does a program's, and says nothing of an exit or a plain signal.
void report(InRuby& ruby, VALUE failure) {
  const VALUE latest = last_failure;
  rb_set_end_proc([](VALUE exception) { rb_exc_raise(exception); }, failure);
  run_hooks(ruby, Qnil);
  last_failure = latest;
}

std::optional<int> end_program(InRuby& ruby) {
  send(ruby, glue().process, rb_intern("prepare_to_end"));
  run_hooks(ruby, program_failure);
  // A hook has forked, and its child has been through the finalizers too.
  if (in_forked_child()) std::_Exit(NIL_P(last_failure) ? EXIT_SUCCESS : status_of(last_failure));
  hooks_done = true;
  if (is_a(last_failure, glue().stop)) throw error_from(ruby, last_failure);
  send(ruby, glue().process, rb_intern("after_hooks"));
  if (!NIL_P(program_failure)) report(ruby, program_failure);
  fatal_signal = signal_of(last_failure) != 0 ? signal_of(last_failure) : signal_of(program_failure);
  if (fatal_signal != 0) return signal_status_base + fatal_signal;
  return NIL_P(last_failure) ? std::nullopt : std::optional(status_of(last_failure));
}

[[noreturn]] void finalize(InRuby& ruby) {
  send(ruby, glue().threads, rb_intern("end_all"));
  ruby_finalize();
  ended = true;
  finalized.notify();
  // Ruby has freed objects that other threads would use, so this one keeps the GVL for good.
  while (true) pause();
}

VALUE die_of(InRuby& ruby, VALUE signal_exception) {
  program_failure = signal_exception;
  end_program(ruby);
  abroad(ruby, [] { finish_ending(); }, Reach::daemon);
  return Qnil;
}

}  // namespace

std::optional<int> begin_ending() {
  if (hooks_done) return std::nullopt;
  return enter([](InRuby& ruby) { return end_program(ruby); });
}

void finish_ending() {
  if (!hooks_done) return;
  start_last_worker([activity = ActivityFrame::current()->activity()] {
    const ActivityFrame activity_frame(activity);
    try {
      enter([](InRuby& ruby) { finalize(ruby); });
    } catch (const Error& error) {
      log(LogLevel::warn, "Ruby could not end: " + error.report());
      finalized.notify();
    }
  });
  finalized.wait();
  if (fatal_signal == 0 || !host().is_forkable()) return;
  std::ignore = std::fflush(nullptr);
  ruby_default_signal(fatal_signal);
}

int note_program_failure(InRuby& /*ruby*/, VALUE exception) { return status_of(program_failure = exception); }

bool has_ended() { return ended.load(std::memory_order_relaxed); }

void define_ending() {
  rb_gc_register_address(&program_failure);
  rb_gc_register_address(&last_failure);
  rb_set_end_proc(leave_after_hooks, Qnil);
  define_native<die_of>("die_of");
}

}  // namespace koine::ruby
