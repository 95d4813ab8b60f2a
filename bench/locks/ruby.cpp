// Three times of Ruby, with nothing of Koine's: to give up its lock and take it back; for a script to call native code
// that does so; and for native code to take the lock, call a script's function and give the lock up.
#include <ruby.h>
#include <ruby/thread.h>

#include <array>
#include <string>

#include "bench/locks/timing.h"

namespace {

using namespace koine::bench;

constexpr const char* script = R"(
def add(a, b) = a + b
def time_loop(count)
  total = 0
  count.times { total = add_abroad(total, 1) }
end
method(:add)
)";

VALUE script_add = Qnil;
long total = 0;

void without_lock(void* (*body)(void*)) { rb_nogvl(body, nullptr, nullptr, nullptr, RB_NOGVL_INTR_FAIL); }
void* nothing(void* /*nothing*/) { return nullptr; }

VALUE add_abroad(VALUE /*self*/, VALUE one, VALUE other) {
  without_lock(nothing);
  return LONG2NUM(NUM2LONG(one) + NUM2LONG(other));
}

/// What it raises must not jump over the caller.
void* call_script(void* /*nothing*/) {
  const auto call = [](VALUE /*nothing*/) {
    const std::array arguments{LONG2NUM(total), LONG2NUM(1)};
    return rb_method_call(arguments.size(), arguments.data(), script_add);
  };
  int tag = 0;
  total = NUM2LONG(rb_protect(call, Qnil, &tag));
  return nullptr;
}

}  // namespace

int main() {
  RUBY_INIT_STACK;
  ruby_init();
  std::array<std::string, 3> words{"ruby", "--yjit", "-e0"};
  std::array options{words[0].data(), words[1].data(), words[2].data()};
  ruby_options(options.size(), options.data());
  print_time_of([] { without_lock(nothing); });

  rb_define_global_function("add_abroad", add_abroad, 2);
  rb_gc_register_mark_object(script_add = rb_eval_string(script));
  print_time_in([] { rb_funcall(rb_cObject, rb_intern("time_loop"), 1, INT2FIX(steps_in_a_round)); });

  without_lock([](void* /*nothing*/) -> void* {
    print_time_of([] { rb_thread_call_with_gvl(call_script, nullptr); });
    return nullptr;
  });
}
