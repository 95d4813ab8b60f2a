// The times that timing.h lists, of Ruby.
#include <ruby.h>
#include <ruby/thread.h>

#include <array>
#include <cstdlib>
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
def weigh(name, options) = name.size + options['size']
def time_map_loop(count) = count.times { |n| weigh_abroad('apple', { size: n, unit: 'kg', ripe: true }) }
)";

void without_lock(void* (*body)(void*)) { rb_nogvl(body, nullptr, nullptr, nullptr, RB_NOGVL_INTR_FAIL); }
void* nothing(void* /*nothing*/) { return nullptr; }

VALUE add_abroad(VALUE /*self*/, VALUE one, VALUE other) {
  without_lock(nothing);
  return LONG2NUM(NUM2LONG(one) + NUM2LONG(other));
}

VALUE weigh_abroad(VALUE /*self*/, VALUE /*name*/, VALUE /*options*/) {
  without_lock(nothing);
  return Qnil;
}

VALUE kept(const char* source) {
  const VALUE object = rb_eval_string(source);
  rb_gc_register_mark_object(object);
  return object;
}

VALUE call_add(VALUE /*nothing*/) {
  static const VALUE add = kept("method(:add)");
  static long total = 0;
  const std::array arguments{LONG2NUM(total), LONG2NUM(1)};
  total = NUM2LONG(rb_method_call(arguments.size(), arguments.data(), add));
  return Qnil;
}

VALUE call_weigh(VALUE /*nothing*/) {
  static const VALUE weigh = kept("method(:weigh)");
  static const std::array keys{kept("-'size'"), kept("-'unit'"), kept("-'ripe'")};
  const auto pairs = std::to_array<VALUE>({keys[0], INT2FIX(1), keys[1], rb_utf8_str_new("kg", 2), keys[2], Qtrue});
  const std::array arguments{rb_utf8_str_new("apple", 5), rb_hash_new_capa(keys.size())};
  rb_hash_bulk_insert(pairs.size(), pairs.data(), arguments[1]);
  return rb_method_call(arguments.size(), arguments.data(), weigh);
}

/// What it raises must not jump over the caller.
template <VALUE (*Body)(VALUE)>
void* protect(void* /*nothing*/) {
  int tag = 0;
  rb_protect(Body, Qnil, &tag);
  if (tag != 0) std::abort();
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
  rb_define_global_function("weigh_abroad", weigh_abroad, 2);
  rb_eval_string(script);
  for (const char* loop : {"time_loop", "time_map_loop"})
    print_time_in([&] { rb_funcall(rb_cObject, rb_intern(loop), 1, INT2FIX(steps_in_a_round)); });

  without_lock([](void* /*nothing*/) -> void* {
    for (const auto entry : {protect<call_add>, protect<call_weigh>})
      print_time_of([&] { rb_thread_call_with_gvl(entry, nullptr); });
    return nullptr;
  });
}
