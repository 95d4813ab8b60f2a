#include "engines/ruby/input.h"

#include "engines/common/input.h"
#include "engines/ruby/convert.h"
#include "engines/ruby/runtime.h"
#include "kobject/text.h"

namespace koine::ruby {
namespace {

VALUE ask_client(InRuby& ruby, VALUE text, VALUE is_password) {
  const Prompt prompt{.text = scrub_utf8(bytes_of(text)), .password = RTEST(is_password)};
  return new_text(abroad(ruby, [&] { return ask_for_line(prompt); }));
}

VALUE takes_client_input(InRuby& /*ruby*/) { return boolean(client_gives_input()); }

/// Written in Ruby, this would set `$_` in its own frame and not in its caller's. It holds nothing with a destructor.
VALUE diverted_read(int count, VALUE* arguments, VALUE self) {
  const ID name = rb_frame_this_func();
  const VALUE reader = client_gives_input() ? rb_funcall(glue().input, rb_intern("reader_for"), 1, self) : Qnil;
  const VALUE result = NIL_P(reader)
                           ? rb_call_super_kw(count, arguments, RB_PASS_CALLED_KEYWORDS)
                           : rb_funcall_passing_block_kw(reader, name, count, arguments, RB_PASS_CALLED_KEYWORDS);
  if (name == rb_intern("gets") || name == rb_intern("readline")) rb_lastline_set(result);
  return result;
}

VALUE divert_read(InRuby& ruby, VALUE holder, VALUE name) {
  return protect(ruby, [&] {
    rb_define_method_id(holder, rb_sym2id(name), diverted_read, -1);
    return Qnil;
  });
}

}  // namespace

void define_input() {
  define_native<ask_client>("ask_for_line");
  define_native<takes_client_input>("takes_input?");
  define_native<divert_read>("divert_read");
}

}  // namespace koine::ruby
