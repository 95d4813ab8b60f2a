#include "engines/ruby/thread_marks.h"

#include "engines/ruby/crossing.h"
#include "engines/ruby/runtime.h"
#include "kobject/thread_mark.h"

namespace koine::ruby {
namespace {

VALUE mark_and_store(int count, VALUE* arguments, VALUE /*self*/) {
  is_thread_marked = true;
  return rb_call_super_kw(count, arguments, RB_PASS_CALLED_KEYWORDS);
}

void mark_at_switch(rb_event_flag_t /*event*/, VALUE /*data*/, VALUE /*self*/, ID /*method*/, VALUE /*owner*/) {
  is_thread_marked = true;
}

}  // namespace

void define_thread_marks() {
  const VALUE of_threads = rb_define_module_under(native_module(), "ThreadMarks");
  rb_ext_ractor_safe(true);
  rb_define_method(of_threads, "[]=", mark_and_store, -1);
  rb_define_method(of_threads, "thread_variable_set", mark_and_store, -1);
  rb_define_method(rb_define_module_under(native_module(), "FiberMarks"), "[]=", mark_and_store, -1);
  rb_ext_ractor_safe(false);
  // An isolated workspace has its threads to itself.
  if (!host().is_forkable()) rb_add_event_hook(mark_at_switch, RUBY_EVENT_FIBER_SWITCH, Qnil);
}

}  // namespace koine::ruby
