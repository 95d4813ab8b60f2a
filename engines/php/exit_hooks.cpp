#include "engines/php/exit_hooks.h"

#include <deque>

#include "engines/php/chores.h"
#include "engines/php/native_object.h"
#include "engines/php/runtime.h"
#include "kobject/log.h"

namespace koine::php {
namespace {

struct Hooks {
  std::mutex mutex;
  std::deque<Ref> due;
};

Hooks& hooks() {
  static auto* const made = new Hooks;
  return *made;
}

void register_hook(zend_execute_data* call, zval*) {
  zend_fcall_info callable{};
  zend_fcall_info_cache resolved{};
  zval* rest = nullptr;
  int count = 0;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "f*", &callable, &resolved, &rest, &count) != SUCCESS) return;
  from_script([&](InPhp& php) {
    const Owned function = Owned::share(&callable.function_name);
    const Owned arguments = Owned::array();
    for (zval& argument : std::span(rest, count)) arguments.append(Owned::share(&argument));
    Ref hook = wrap(php, call_glue(php, "with_arguments", {&function, &arguments}).get());
    const std::lock_guard lock(hooks().mutex);
    hooks().due.push_back(std::move(hook));
  });
}

Ref next_hook() {
  const std::lock_guard lock(hooks().mutex);
  if (hooks().due.empty()) return nullptr;
  Ref hook = std::move(hooks().due.front());
  hooks().due.pop_front();
  return hook;
}

}  // namespace

void install_exit_hooks() { replace_function("register_shutdown_function", register_hook); }

std::optional<int> run_exit_hooks() {
  // What PHP gives for an uncaught exception.
  constexpr int failed = 255;
  std::optional<int> status;
  while (const Ref hook = next_hook()) {
    try {
      hook->call({.result = Pass::discard});
    } catch (const Error& error) {
      status = error.fault() == Fault::exit ? error.detail().exit_status : failed;
      if (error.fault() != Fault::exit) log(LogLevel::warn, "a PHP shutdown function failed: " + error.report());
    }
  }
  if (has_chores(false)) do_soon([](InPhp&) {});
  return status;
}

}  // namespace koine::php
