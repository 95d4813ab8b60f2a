#include "engines/ruby/ending.h"

#include <unistd.h>

#include <atomic>

#include "engines/ruby/crossing.h"
#include "engines/ruby/runtime.h"
#include "engines/ruby/threads.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"

namespace koine::ruby {
namespace {

std::atomic<bool> ended = false;
/// Written before `hooks_done` is signalled.
std::optional<int> exit_status;
Signal hooks_done;
Signal may_finalize;
Signal finalized;

VALUE pause_after_hooks(InRuby& ruby, VALUE status) {
  if (!NIL_P(status)) exit_status = FIX2INT(status);
  hooks_done.notify();
  abroad(ruby, [] { may_finalize.wait_through_stops(); }, Reach::daemon);
  return Qnil;
}

[[noreturn]] void finalize(InRuby& ruby) {
  send(ruby, glue().process, rb_intern("prepare_to_end"));
  ruby_finalize();
  ended = true;
  hooks_done.notify();
  finalized.notify();
  // Ruby has freed objects that other threads would use, so this one keeps the GVL for good.
  while (true) pause();
}

}  // namespace

std::optional<int> begin_ending() {
  start_worker([activity = ActivityFrame::current()->activity()] {
    const ActivityFrame activity_frame(activity);
    try {
      enter([](InRuby& ruby) { finalize(ruby); });
    } catch (const Error& error) {
      log(LogLevel::warn, "Ruby could not end: " + error.report());
      hooks_done.notify();
      finalized.notify();
    }
  });
  hooks_done.wait();
  return exit_status;
}

void finish_ending() {
  may_finalize.notify();
  finalized.wait();
}

bool has_ended() { return ended.load(std::memory_order_relaxed); }

void define_ending() { define_native<pause_after_hooks>("pause_after_hooks"); }

}  // namespace koine::ruby
