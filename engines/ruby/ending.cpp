#include "engines/ruby/ending.h"

#include <unistd.h>

#include <atomic>

#include "engines/ruby/gate.h"
#include "engines/ruby/runtime.h"
#include "engines/ruby/threads.h"
#include "kobject/log.h"
#include "kobject/strand.h"

namespace koine::ruby {
namespace {

std::atomic<bool> ended = false;
/// Written before the end is signalled.
std::optional<int> exit_status;

VALUE note_exit_status(InRuby& /*ruby*/, VALUE status) {
  exit_status = FIX2INT(status);
  return Qnil;
}

[[noreturn]] void finalize(InRuby& ruby, Signal& done) {
  send(ruby, glue().process, rb_intern("prepare_to_end"));
  ruby_finalize();
  ended = true;
  done.notify();
  // Ruby has freed objects that other threads would use, so this one keeps the GVL for good.
  while (true) pause();
}

}  // namespace

std::optional<int> end_runtime() {
  const auto done = std::make_shared<Signal>();
  start_worker([done, activity = Strand::current()->activity()] {
    const Strand strand(activity);
    try {
      enter([&](InRuby& ruby) { finalize(ruby, *done); });
    } catch (const Error& error) {
      log(LogLevel::warn, "Ruby could not end: " + error.report());
      done->notify();
    }
  });
  done->wait();
  return exit_status;
}

bool has_ended() { return ended.load(std::memory_order_relaxed); }

void define_ending() { define_native<note_exit_status>("note_exit_status"); }

}  // namespace koine::ruby
