#include "engines/ruby/template.h"

#include <cerrno>

#include "engines/ruby/convert.h"
#include "engines/ruby/crash_report.h"
#include "engines/ruby/runtime.h"
#include "engines/ruby/threads.h"

namespace koine::ruby {
namespace {

VALUE ask_glue(InRuby& ruby, const char* method, std::initializer_list<VALUE> arguments = {}) {
  return send(ruby, glue().template_process, rb_intern(method), arguments);
}

}  // namespace

void preload_library(std::string_view name) {
  enter([&](InRuby& ruby) { ask_glue(ruby, "preload", {new_text(name)}); });
}

std::vector<std::string> list_loaded_files() {
  return enter([](InRuby& ruby) {
    VALUE paths = ask_glue(ruby, "loaded_files");
    std::vector<std::string> files;
    files.reserve(RARRAY_LEN(paths));
    for (long index = 0; index < RARRAY_LEN(paths); ++index) files.emplace_back(bytes_of(RARRAY_AREF(paths, index)));
    RB_GC_GUARD(paths);
    return files;
  });
}

void forget_loaded_file(std::string_view path) {
  enter([&](InRuby& ruby) { ask_glue(ruby, "forget_file", {new_text(path)}); });
}

void freeze_template() {
  report_own_crashes();
  enter([](InRuby& ruby) { ask_glue(ruby, "ready"); });
}

int fork_template() {
  const TemplateFork template_fork;
  const int outcome = enter(
      [](InRuby& ruby) {
        const int forked = FIX2INT(ask_glue(ruby, "fork"));
        if (forked == 0) forget_other_threads(ruby);
        return forked;
      },
      Stops::ignored);
  if (outcome >= 0) return outcome;
  errno = -outcome;
  return -1;
}

void reopen_in_child() {
  enter([](InRuby& ruby) { start_service_thread(ruby); }, Stops::ignored);
}

void adopt_child_process() {
  enter([](InRuby& ruby) { ask_glue(ruby, "adopt"); }, Stops::ignored);
}

}  // namespace koine::ruby
