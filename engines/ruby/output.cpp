#include "engines/ruby/output.h"

#include <ruby.h>
#include <ruby/ractor.h>

#include <array>
#include <map>

#include "engines/ruby/convert.h"
#include "engines/ruby/memory.h"
#include "engines/ruby/runtime.h"
#include "kobject/activity.h"
#include "kobject/activity_frame.h"

namespace koine::ruby {
namespace {

/// A Hash for each Activity that has replaced a stream. Guarded by the GVL.
using Redirections = std::map<std::weak_ptr<Activity>, Root, std::owner_less<>>;

Redirections& redirections() {
  static auto* const instance = new Redirections;
  return *instance;
}

/// The current Activity's Hash. Nil where it has none, unless `create` is true.
VALUE redirections_here(InRuby& ruby, VALUE create) {
  Redirections& all = redirections();
  if (all.empty() && !RTEST(create)) return Qnil;
  const ActivityFrame* activity_frame = ActivityFrame::current();
  const std::weak_ptr<Activity> activity = activity_frame == nullptr ? nullptr : activity_frame->activity();
  if (const auto found = all.find(activity); found != all.end()) return found->second.get();
  std::erase_if(all, [](const auto& entry) { return entry.first.expired(); });
  return RTEST(create) ? all.emplace(activity, Root(ruby, rb_hash_new())).first->second.get() : Qnil;
}

VALUE write_text(InRuby& ruby, VALUE is_error, VALUE string) {
  const Stream stream = RTEST(is_error) ? Stream::err : Stream::out;
  const std::string text(bytes_of(string));
  abroad(ruby, [&] { write_output(stream, text); }, Reach::daemon);
  return SIZET2NUM(text.size());
}

VALUE variables() { return rb_const_get(rb_define_module("Koine"), rb_intern("Variables")); }

constexpr std::array variable_names{"$stdout", "$>", "$stderr", "$0", "$PROGRAM_NAME"};
constexpr std::size_t stream_variables = 3;

/// Ruby tells an accessor the name that the script used, which may be an alias.
template <std::size_t Index, std::size_t Count>
void take_over_variable() {
  static const VALUE name = ID2SYM(rb_intern(variable_names[Index]));
  rb_define_virtual_variable(
      variable_names[Index], +[](ID, VALUE*) { return rb_funcall(variables(), rb_intern("read"), 1, name); },
      +[](VALUE value, ID, VALUE*) { rb_funcall(variables(), rb_intern("write"), 2, name, value); });
  if constexpr (Index + 1 < Count) take_over_variable<Index + 1, Count>();
}

template <void (*Set)(VALUE)>
void set_stream(VALUE stream, ID variable, VALUE* /*nothing*/) {
  if (rb_respond_to(stream, rb_intern("write")) == 0) {
    rb_raise(rb_eTypeError, "%s must have write method, %s given", rb_id2name(variable), rb_obj_classname(stream));
  }
  Set(stream);
}

/// Ruby's own accessors are gone for good, so these do what they did.
VALUE give_back_streams(InRuby& /*ruby*/) {
  for (const char* name : {"$stdout", "$>"}) {
    rb_define_virtual_variable(name, +[](ID, VALUE*) { return rb_ractor_stdout(); }, set_stream<rb_ractor_stdout_set>);
  }
  rb_define_virtual_variable(
      "$stderr", +[](ID, VALUE*) { return rb_ractor_stderr(); }, set_stream<rb_ractor_stderr_set>);
  return Qnil;
}

}  // namespace

void define_output() {
  define_native<redirections_here>("redirections");
  define_native<write_text>("write");
  define_native<give_back_streams>("give_back_streams");
}

void take_over_variables() {
  host().is_forkable() ? take_over_variable<0, stream_variables>() : take_over_variable<0, variable_names.size()>();
}

}  // namespace koine::ruby
