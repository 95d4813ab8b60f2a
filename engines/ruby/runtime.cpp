#include "engines/ruby/runtime.h"

#include <fcntl.h>
#include <langinfo.h>
#include <pthread.h>
#include <ruby/version.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <future>
#include <optional>
#include <thread>

#include "engines/ruby/bare_names.h"
#include "engines/ruby/calls.h"
#include "engines/ruby/classes.h"
#include "engines/ruby/convert.h"
#include "engines/ruby/displays.h"
#include "engines/ruby/ending.h"
#include "engines/ruby/errors.h"
#include "engines/ruby/input.h"
#include "engines/ruby/interrupt.h"
#include "engines/ruby/memory.h"
#include "engines/ruby/native_object.h"
#include "engines/ruby/output.h"
#include "engines/ruby/program.h"
#include "engines/ruby/proxy.h"
#include "engines/ruby/records.h"
#include "engines/ruby/scope.h"
#include "engines/ruby/thread_marks.h"
#include "engines/ruby/threads.h"
#include "kobject/log.h"

namespace koine::ruby {
namespace {

struct Launch {
  std::filesystem::path glue_folder;
  std::vector<std::string> paths;
};

/// The steps by which the daemon and Ruby's main thread take turns.
struct Boot {
  std::promise<void> prepared;
  std::promise<Launch> launch;
  std::promise<void> started;
};

Boot& boot() {
  static auto* const instance = new Boot;
  return *instance;
}

/// Sets a variable that Ruby reads once as it starts, and then puts back what child processes should see.
class StartupVariable {
 public:
  StartupVariable(const char* name, const char* value) : name_(name) {
    if (const char* given = std::getenv(name)) before_ = given;
    setenv(name, value, 1);
  }
  StartupVariable(const StartupVariable&) = delete;
  StartupVariable& operator=(const StartupVariable&) = delete;
  ~StartupVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// Takes back a signal for which Ruby installs a handler as it starts.
class KeptSignal {
 public:
  KeptSignal(int number) : number_(number) { sigaction(number, nullptr, &before_); }
  KeptSignal(const KeptSignal&) = delete;
  KeptSignal& operator=(const KeptSignal&) = delete;
  ~KeptSignal() { sigaction(number_, &before_, nullptr); }

 private:
  int number_;
  struct sigaction before_{};
};

/// Ruby takes the encoding of `ENV` from the locale. A service often has none, and its text is UTF-8 all the same.
void adopt_locale() {
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) == "ANSI_X3.4-1968") std::setlocale(LC_CTYPE, "C.UTF-8");
}

/// The headers inline the layout of Ruby's objects. glue/internals.rb checks the rest.
void check_library_version() {
  if (ruby_api_version[0] == RUBY_API_VERSION_MAJOR && ruby_api_version[1] == RUBY_API_VERSION_MINOR) return;
  throw Error(Fault::invalid, std::string("the Ruby engine was built for another Ruby than ") + ruby_version);
}

void start_interpreter() {
  // Ruby keeps these, and writes a process title over them.
  static std::array<std::string, 7> words{"koined", "--yjit", "--yjit-code-gc", "--disable-gems", "-EUTF-8", "-e", ""};
  static std::array<char*, words.size() + 1> arguments{};
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  int status = 0;
  if (ruby_setup() != 0 || ruby_executable_node(ruby_options(words.size(), arguments.data()), &status) == 0) {
    throw Error(Fault::invalid, "Ruby could not start; check RUBYOPT and RUBYLIB");
  }
}

VALUE glue_constant(const char* name) {
  const VALUE object = rb_const_get(rb_define_module("Koine"), rb_intern(name));
  rb_gc_register_mark_object(object);
  return object;
}

Glue find_glue() {
  return {.missing = glue_constant("MISSING"),
          .errors = glue_constant("Errors"),
          .threads = glue_constant("Threads"),
          .process = glue_constant("Lifetime"),
          .template_process = glue_constant("Template"),
          .own_signals = glue_constant("OwnSignals"),
          .hooks = glue_constant("Hooks"),
          .input = glue_constant("Input"),
          .operators = glue_constant("Operators"),
          .iteration = glue_constant("Iteration"),
          .bare_names = glue_constant("BareNames"),
          .object_owner = glue_constant("ObjectOwner"),
          .list_owner = glue_constant("ListOwner"),
          .map_owner = glue_constant("MapOwner"),
          .names_owner = glue_constant("NamesOwner"),
          .module_scope = glue_constant("ModuleScope"),
          .real_scope = glue_constant("RealScope"),
          .names = glue_constant("Names"),
          .cursor = glue_constant("Cursor"),
          .each_cursor = glue_constant("EachCursor"),
          .stop = glue_constant("Stop"),
          .halt = glue_constant("Halt"),
          .signatures = glue_constant("Signatures"),
          .missing_method = glue_constant("MissingMethod"),
          .subscripts = glue_constant("Subscripts"),
          .match = glue_constant("Match"),
          .subclassing = glue_constant("Subclassing"),
          .counterpart = glue_constant("Counterpart"),
          .ref_marker = glue_constant("RefMarker"),
          .keywords_marker = glue_constant("KeywordsMarker"),
          .block_marker = glue_constant("BlockMarker"),
          .tuple_marker = glue_constant("TupleMarker"),
          .slice_marker = glue_constant("SliceMarker"),
          .instance = glue_constant("Instance"),
          .function = glue_constant("Function"),
          .collection = glue_constant("Collection"),
          .callable_collection = glue_constant("CallableCollection"),
          .iterator = glue_constant("Iterator"),
          .list = glue_constant("List"),
          .map = glue_constant("Map"),
          .file = glue_constant("ForeignFile"),
          .exact_number = glue_constant("ExactNumber"),
          .derived = glue_constant("Derived"),
          .derived_error = glue_constant("DerivedError")};
}

/// In a forked child: lets go of the daemon's descriptors, and of its exit handlers, which wait for its threads.
VALUE leave_daemon(InRuby& /*ruby*/, VALUE descriptors) {
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  // The numbers stay taken, in case a destructor closes one.
  for (long index = 0; index < RARRAY_LEN(descriptors); ++index) {
    dup3(nothing, FIX2INT(RARRAY_AREF(descriptors, index)), O_CLOEXEC);
  }
  close(nothing);
  on_exit([](int status, void* /*nothing*/) { std::_Exit(status); }, nullptr);
  return Qnil;
}

void load_glue(InRuby& ruby, const Launch& launch) {
  const VALUE entry = new_text((launch.glue_folder / "boot.rb").string());
  const VALUE paths = rb_ary_new();
  for (const std::string& path : launch.paths) rb_ary_push(paths, new_text(path));
  protect(ruby, [&] {
    // The GVL guards the engine's state, and another Ractor has its own.
    rb_ext_ractor_safe(false);
    define_roots();
    define_errors();
    define_threads();
    define_thread_marks();
    define_interrupts();
    define_output();
    define_displays();
    define_input();
    define_proxies();
    define_classes();
    define_calls();
    define_announcements();
    define_scopes();
    define_bare_names();
    define_ending();
    define_programs();
    define_native<has_known_hashes>("known_hashes?");
    define_native<has_known_tags>("known_tags?");
    define_native<leave_daemon>("leave_daemon");
    rb_ext_ractor_safe(true);
    rb_require_string(entry);
    glue_objects = find_glue();
    rb_funcall(rb_define_module("Koine"), rb_intern("boot"), 1, paths);
    take_over_variables();
    register_main_thread(ruby);
    start_service_thread(ruby);
    return Qnil;
  });
}

std::string describe(InRuby& ruby, const Jump& jump) {
  return std::string(bytes_of(send(ruby, jump.rescue(ruby), rb_intern("inspect"))));
}

/// Ruby sends its main thread the failures of other threads and the signals that nobody traps, and ends with it.
VALUE outlast_one_failure(InRuby& ruby) {
  try {
    protect(ruby, [] {
      rb_thread_sleep_forever();
      return Qnil;
    });
  } catch (const Jump& jump) {
    log(LogLevel::warn, "Ruby's main thread ignored " + describe(ruby, jump));
  }
  return Qnil;
}

VALUE launch_when_asked(InRuby& ruby) {
  try {
    load_glue(ruby, boot().launch.get_future().get());
    boot().started.set_value();
  } catch (const Jump& jump) {
    const Error failure(Fault::invalid, "Ruby could not start: " + describe(ruby, jump));
    boot().started.set_exception(std::make_exception_ptr(failure));
  }
  return Qnil;
}

void run_main_thread() {
  RUBY_INIT_STACK;
  try {
    start_interpreter();
  } catch (...) {
    return boot().prepared.set_exception(std::current_exception());
  }
  boot().prepared.set_value();
  run_as_main(launch_when_asked);
  while (true) run_as_main(outlast_one_failure);
}

}  // namespace

void prepare_runtime() {
  check_library_version();
  adopt_locale();
  const StartupVariable stack_size("RUBY_THREAD_MACHINE_STACK_SIZE", "16777216");
  const StartupVariable time_slice("RUBY_THREAD_TIMESLICE", "1");
  // A Ruby thread must stay on one native thread, whose stack the other engines share.
  const StartupVariable native_threads("RUBY_MN_THREADS", "0");
  const std::array<KeptSignal, 5> kept{SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGPIPE};
  pthread_atfork(nullptr, nullptr, note_forked_child);
  std::future<void> prepared = boot().prepared.get_future();
  std::thread(run_main_thread).detach();
  prepared.get();
}

void start_runtime(Host& host, const std::filesystem::path& glue_folder, const std::vector<std::string>& paths) {
  daemon_host = &host;
  std::future<void> started = boot().started.get_future();
  boot().launch.set_value({.glue_folder = glue_folder, .paths = paths});
  started.get();
}

}  // namespace koine::ruby
