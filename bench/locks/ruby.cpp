// The time that Ruby takes to give up its lock and take it back.
#include <ruby.h>
#include <ruby/thread.h>

#include "bench/locks/timing.h"

int main() {
  RUBY_INIT_STACK;
  ruby_init();
  const auto nothing = [](void* /*nothing*/) -> void* { return nullptr; };
  koine::bench::print_time_of([&] { rb_nogvl(nothing, nullptr, nullptr, nullptr, RB_NOGVL_INTR_FAIL); });
}
