#include "engines/php/runtime.h"

#include <sapi/embed/php_embed.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "engines/php/api.h"
#include "engines/php/autoloaders.h"
#include "engines/php/bare_names.h"
#include "engines/php/class_tests.h"
#include "engines/php/empty_map.h"
#include "engines/php/executor.h"
#include "engines/php/exit_hooks.h"
#include "engines/php/fatal.h"
#include "engines/php/foreign_error.h"
#include "engines/php/foreign_file.h"
#include "engines/php/heirs.h"
#include "engines/php/hooks.h"
#include "engines/php/input.h"
#include "engines/php/internals.h"
#include "engines/php/interrupt.h"
#include "engines/php/memory.h"
#include "engines/php/native_file.h"
#include "engines/php/output.h"
#include "engines/php/overflow.h"
#include "engines/php/plain_arguments.h"
#include "engines/php/process.h"
#include "engines/php/program.h"
#include "engines/php/proxy.h"
#include "engines/php/scope.h"
#include "engines/php/stand_ins.h"
#include "engines/php/sweep.h"
#include "engines/php/template.h"

namespace koine::php {
namespace {

/// These win over php.ini. PHP's own command fixes the first line of them too.
constexpr std::string_view fixed_settings =
    "html_errors=0\noutput_buffering=0\nmax_execution_time=0\nmax_input_time=-1\n"
    "implicit_flush=0\nauto_globals_jit=0\nvariables_order=EGPCS\nregister_argc_argv=0\nopcache.enable=0\n";

Options* given_options = nullptr;
bool module_started = false;
std::atomic<bool> request_started = false;
/// Why PHP cannot be used. It is not tried again, as it is left half started.
std::shared_ptr<const ErrorDetail> refusal;

/// These yield to php.ini.
void set_defaults(HashTable* settings) {
  for (const auto& [name, text] : {std::pair("display_errors", "0"), std::pair("log_errors", "1")}) {
    zval value;
    ZVAL_NEW_STR(&value, zend_string_init(text, std::strlen(text), true));
    zend_hash_str_update(settings, name, std::strlen(name), &value);
  }
}

void list_functions(zend_execute_data* call, zval* result) {
  const Owned all;
  proceed(call, all.get());
  if (all.type() == IS_ARRAY) from_script([&](InPhp& php) { call_glue(php, "without_glue", {&all}).move_to(result); });
}

zend_result start_koine_module(int, int) {
  register_foreign_error();
  register_proxy();
  register_api();
  install_executor();
  return SUCCESS;
}

void start_module() {
  static zend_module_entry module{
      STANDARD_MODULE_HEADER,    "koine", nullptr, start_koine_module, nullptr, nullptr, nullptr, nullptr, nullptr,
      STANDARD_MODULE_PROPERTIES};
  static auto* const settings =
      new std::string(std::string(fixed_settings) + "memory_limit=" + std::to_string(options().heap_bytes) + "\n");
  static sapi_module_struct sapi = php_embed_module;
  route_output(sapi);
  // Programs ask for this name before they use `$argv` and the standard streams.
  sapi.name = const_cast<char*>("cli");
  sapi.executable_location = const_cast<char*>(KOINE_PHP_BINARY);
  sapi.ini_defaults = set_defaults;
  sapi.deactivate = nullptr;
  sapi.php_ini_ignore_cwd = 1;
  sapi.phpinfo_as_text = 1;

  zend_signal_startup();
  // The daemon owns the signals.
  SIGG(reset) = false;
  sapi_startup(&sapi);
  sapi.ini_entries = settings->data();
  if (php_module_startup(&sapi, &module) != SUCCESS) throw Error(Fault::invalid, "see the log");
  SG(options) |= SAPI_OPTION_NO_CHDIR;
  check_internals();

  install_fatal_handler();
  catch_native_overflows();
  install_compiler();
  install_bare_names();
  install_stand_ins();
  install_class_tests();
  install_hooks();
  install_interrupt();
  install_pinning();
  install_autoloaders();
  install_plain_arguments();
  install_native_files();
  install_foreign_files();
  confine_process();
  intercept(find_function("get_defined_functions"), list_functions);
  install_standard_streams();
  install_input();
}

/// PHP frees the strings that it interns when the request ends, and caches a class beside its interned name. The first
/// would leak, and the second would carry a class into another top level. So only built-in strings stay interned.
void stop_interning() {
  zend_new_interned_string = [](zend_string* text) {
    if (ZSTR_IS_INTERNED(text)) return text;
    zend_string* const built_in = zend_interned_string_find_permanent(text);
    if (built_in == nullptr) return text;
    zend_string_release(text);
    return built_in;
  };
  zend_string_init_interned = [](const char* text, std::size_t length, bool persistent) {
    return zend_new_interned_string(zend_string_init(text, length, persistent));
  };
}

void start_request(InPhp& php) {
  // PHP claims SIGPROF for its time limit even where there is none.
  struct sigaction profiling{};
  sigaction(SIGPROF, nullptr, &profiling);
  zend_execute_data* const bottom = EG(current_execute_data);
  const zend_result started = php_request_startup();
  EG(current_execute_data) = bottom;
  {
    const SignalSetup setup;
    sigaction(SIGPROF, &profiling, nullptr);
  }
  if (started != SUCCESS) throw Error(Fault::invalid, "see the log");
  // Until then, PHP blames its own start for every warning of a built-in function.
  PG(during_request_startup) = false;
  // Otherwise one workspace's `echo` would make another's `header` fail.
  SG(headers_sent) = SG(request_info).no_headers = !serves_one_program();
  stop_interning();
  // Functions and constants may be declared again, so no code may be compiled against one.
  CG(compiler_options) |= ZEND_COMPILE_IGNORE_USER_FUNCTIONS | ZEND_COMPILE_NO_CONSTANT_SUBSTITUTION;

  for (const char* file : {"koine.php", "objects.php", "values.php", "descriptions.php", "doc_types.php"})
    run_glue_file(php, file);
  check_executor();
  const Owned paths = Owned::array();
  for (const std::string& path : options().paths) paths.append(Owned::text(path));
  call_glue(php, "add_include_paths", {&paths});
  const Owned no_constraint = empty_map();
  call_glue(php, "any_value", {&no_constraint});
  TopLevel::finish_booting();
  request_started = true;
}

}  // namespace

const Options& options() { return *given_options; }

bool is_running() { return request_started; }

void start_runtime() {
  if (refusal) throw Error(refusal);
  try {
    if (!std::exchange(module_started, true)) start_module();
    start_request(InPhp::current());
  } catch (const Error& error) {
    refusal = Error(Fault::invalid, std::string("PHP cannot start: ") + error.what()).shared_detail();
    throw Error(refusal);
  }
}

void discard_runtime() {
  if (serves_one_program()) end_broken_program();
  TopLevel::lose_all();
  forget_heirs(nullptr);
  forget_stand_ins(nullptr);
  zend_objects_store_mark_destructed(&EG(objects_store));
  survives([] {
    php_output_discard_all();
    php_request_shutdown(nullptr);
  });
  request_started = false;
  forget_fatal_error();
}

Owned call_glue(InPhp& php, std::string_view name, std::initializer_list<const Owned*> arguments) {
  std::vector<zval> values;
  for (const Owned* argument : arguments) values.push_back(*argument->get());
  Owned result;
  zend_call_known_function(find_function("koine\\glue\\" + std::string(name)), nullptr, nullptr, result.get(),
                           values.size(), values.data(), nullptr);
  php.check();
  return result;
}

Owned load_library(InPhp& php, std::string_view name) {
  const Owned path = Owned::text(name);
  Owned answer = call_glue(php, "load", {&path});
  if (answer.type() != IS_FALSE) return answer;
  throw Error(Fault::not_found,
              "PHP has no extension '" + std::string(name) + "', and no such file is on its include path");
}

void run_glue_file(InPhp& php, std::string_view name) {
  Program::from_file(php, options().glue / name)->run(php);
  php.check();
}

}  // namespace koine::php

const koine::php::Backend* koine_php_backend(const koine::php::Options& given) {
  using namespace koine::php;
  given_options = new Options(given);
  static const Backend backend{.make_scope = make_scope,
                               .interrupt = interrupt,
                               .collect = [] { release_soon(collect_garbage); },
                               .live_proxies = count_proxies,
                               .touch = touch,
                               .run_exit_hooks = run_exit_hooks,
                               .finalize = finalize,
                               .flush = flush_streams,
                               .preload = preload,
                               .loaded_files = loaded_files,
                               .adopt_process = adopt_process};
  return &backend;
}
