#include "engines/php/process.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "engines/php/crossing.h"
#include "engines/php/exit_hooks.h"
#include "engines/php/output.h"
#include "engines/php/runtime.h"

extern "C" {
#include <ext/standard/basic_functions.h>
#include <ext/standard/php_filestat.h>
}

namespace koine::php {
namespace {

pid_t daemon_id = 0;

/// PHP's own lends its text to the environment and later frees it, while another thread may be reading.
void put_variable(zend_execute_data* call, zval* result) {
  zend_string* given = nullptr;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "S", &given) != SUCCESS) return;
  const std::size_t equals = view(given).find('=');
  const std::string name(view(given).substr(0, equals));
  if (name.empty()) return zend_argument_value_error(1, "must have a valid syntax");
  const bool unsets = equals == std::string_view::npos;
  ZVAL_BOOL(result, (unsets ? unsetenv(name.c_str()) : setenv(name.c_str(), ZSTR_VAL(given) + equals + 1, 1)) == 0);
  if (name == "TZ") tzset();
}

void refuse(const char* harm) {
  from_script([harm](InPhp&) {
    throw Error(Fault::denied, std::string(get_active_function_name()) + "() is refused: it would " + harm +
                                   " the daemon that runs this script");
  });
}

/// The id of any of its threads names the process too.
bool reaches_daemon(pid_t target) {
  if (target > 0) return tgkill(daemon_id, target, 0) == 0;
  return target == -1 || (target == 0 ? getpgrp() : -target) == getpgid(daemon_id);
}

/// PHP binds its extensions straight to the C library, past the daemon's own guard.
void send_signal(zend_execute_data* call, zval* result) {
  static constexpr std::array harmless{0, SIGCHLD, SIGCONT, SIGPIPE, SIGURG, SIGWINCH};
  zend_long target = 0;
  zend_long number = 0;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "ll", &target, &number) != SUCCESS) return;
  const bool harms = std::ranges::count(harmless, number) == 0 && reaches_daemon(static_cast<pid_t>(target));
  harms ? refuse("signal") : proceed(call, result);
}

void replace_process(zend_execute_data*, zval*) { refuse("replace"); }

void wait_for_signal(zend_execute_data*, zval*) { refuse("take the signals of"); }

void set_alarm(zend_execute_data* call, zval* result) {
  zend_long seconds = 0;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "l", &seconds) != SUCCESS) return;
  ZVAL_LONG(result, 0);
  if (seconds != 0) refuse("signal");
}

/// Libraries install handlers as a precaution, so this must not fail.
void ignore_handler(zend_execute_data*, zval* result) { ZVAL_TRUE(result); }

/// The children of other threads belong to other workspaces. `Place` is that of the argument with the flags.
template <std::size_t Place>
void wait_for_own_child(zend_execute_data* call, zval* result) {
  std::vector<zval> arguments(ZEND_CALL_ARG(call, 1), ZEND_CALL_ARG(call, 1) + ZEND_CALL_NUM_ARGS(call));
  const zend_long flags = arguments.size() > Place ? zval_get_long(&arguments[Place]) : 0;
  const bool is_for_one = Place == 2 && !arguments.empty() && zval_get_long(arguments.data()) > 0;
  if (is_for_one || arguments.size() < Place || (flags & __WNOTHREAD) != 0) return proceed(call, result);
  arguments.resize(std::max(arguments.size(), Place + 1));
  ZVAL_LONG(&arguments[Place], flags | __WNOTHREAD);
  zend_call_known_function(call->func, nullptr, nullptr, result, arguments.size(), arguments.data(), nullptr);
}

void fork_process(zend_execute_data* call, zval* result) {
  proceed(call, result);
  if (Z_TYPE_P(result) == IS_LONG && Z_LVAL_P(result) == 0) note_forked_child();
}

}  // namespace

void confine_process() {
  daemon_id = getpid();
  replace_function("putenv", put_variable);
  intercept(find_function("pcntl_fork"), fork_process);
  if (is_isolated()) return;
  intercept(find_function("posix_kill"), send_signal);
  replace_in_daemon<replace_process>("pcntl_exec");
  replace_in_daemon<set_alarm>("pcntl_alarm");
  replace_in_daemon<ignore_handler>("pcntl_signal");
  replace_in_daemon<wait_for_signal>("pcntl_sigwaitinfo");
  replace_in_daemon<wait_for_signal>("pcntl_sigtimedwait");
  replace_in_daemon<wait_for_own_child<1>>("pcntl_wait");
  replace_in_daemon<wait_for_own_child<2>>("pcntl_waitpid");
}

void forget_files() { php_clear_stat_cache(realpath_cache_size() > 0, nullptr, 0); }

void note_script_file(std::string_view path) {
  static auto* const kept = new std::string;
  SG(request_info).path_translated = kept->assign(path).data();
  BG(page_uid) = -1;
}

bool is_isolated() { return options().host->is_forkable(); }

bool serves_one_program() { return options().host->is_private(); }

void end_forked_child(const std::optional<Error>& failure) {
  if (failure && failure->fault() != Fault::exit) write_to(Stream::err, failure->report() + "\n");
  int status = failure ? status_after(*failure) : 0;
  // Elsewhere the hooks are those of every workspace.
  if (serves_one_program()) {
    status = run_exit_hooks().value_or(status);
    status = finalize().value_or(status);
  }
  std::_Exit(status);
}

}  // namespace koine::php
