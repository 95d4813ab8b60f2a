#include "engines/ruby/program.h"

#include <ruby/encoding.h>
#include <ruby/io.h>
#include <unistd.h>

#include <clocale>

#include "engines/ruby/convert.h"
#include "engines/ruby/ending.h"
#include "engines/ruby/errors.h"
#include "engines/ruby/runtime.h"
#include "kobject/text.h"

// Ruby exports these for its own extensions, and no public header declares them.
extern "C" void* rb_iseqw_to_iseq(VALUE code);
extern "C" int rb_encdb_alias(const char* alias, const char* name);

namespace koine::ruby {
namespace {

VALUE ask_program_class(InRuby& ruby, const char* method, std::span<const std::string> arguments) {
  const VALUE words = rb_ary_new();
  for (const std::string& word : arguments) rb_ary_push(words, rb_str_new(word.data(), std::ssize(word)));
  return send(ruby, rb_path2class("Koine::Program"), rb_intern(method), {words});
}

/// Called from here, the program's code has no frame of the glue's below it.
void run(InRuby& ruby, VALUE program) {
  const VALUE main = send(ruby, program, rb_intern("prepare"));
  VALUE libraries = send(ruby, program, rb_intern("libraries"));
  for (long index = 0; index < RARRAY_LEN(libraries); ++index) {
    send(ruby, main, rb_intern("require"), {RARRAY_AREF(libraries, index)});
  }
  VALUE code = send(ruby, program, rb_intern("compile"));
  if (const int tag = ruby_exec_node(rb_iseqw_to_iseq(code))) throw Jump{tag};
  RB_GC_GUARD(libraries);
  RB_GC_GUARD(code);
}

/// Gives the locale's encoding.
VALUE follow_locale(InRuby& ruby) {
  if (std::setlocale(LC_CTYPE, "") == nullptr) std::setlocale(LC_CTYPE, "C");
  return protect(ruby, [] {
    rb_encoding* const encoding = rb_locale_encoding();
    rb_encdb_alias("locale", rb_enc_name(encoding));
    return rb_enc_from_encoding(encoding);
  });
}

/// Ruby buffers a terminal by lines, and looks for one only as it opens a stream.
VALUE notice_terminal(InRuby& /*ruby*/, VALUE stream) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  auto& mode = RFILE(stream)->fptr->mode;
#pragma GCC diagnostic pop
  constexpr int terminal = FMODE_TTY | FMODE_DUPLEX;
  mode = static_cast<rb_io_mode_t>(isatty(rb_io_descriptor(stream)) != 0 ? mode | terminal : mode & ~terminal);
  return Qnil;
}

}  // namespace

std::optional<std::string> objection_to_program(std::span<const std::string> arguments) {
  return enter([&](InRuby& ruby) {
    const VALUE reason = ask_program_class(ruby, "objection", arguments);
    return NIL_P(reason) ? std::nullopt : std::optional(scrub_utf8(bytes_of(reason)));
  });
}

std::optional<int> run_as_command(std::span<const std::string> arguments) {
  return enter([&](InRuby& ruby) -> std::optional<int> {
    const VALUE program = ask_program_class(ruby, "new", arguments);
    try {
      run(ruby, program);
      return std::nullopt;
    } catch (const Jump& jump) {
      const VALUE exception = in_forked_child() ? Qnil : jump.rescue(ruby);
      if (NIL_P(exception)) throw;
      if (RTEST(rb_obj_is_kind_of(exception, glue().stop))) throw error_from(ruby, exception);
      if (RTEST(send(ruby, program, rb_intern("returned?"), {exception}))) return std::nullopt;
      return note_program_failure(ruby, exception);
    }
  });
}

void define_programs() {
  define_native<follow_locale>("follow_locale");
  define_native<notice_terminal>("notice_terminal");
}

}  // namespace koine::ruby
