#include "engines/php/fatal.h"

#include "engines/php/errors.h"
#include "engines/php/overflow.h"
#include "engines/php/process.h"
#include "kobject/log.h"
#include "kobject/text.h"

extern "C" {
#include <ext/standard/basic_functions.h>
}

namespace koine::php {
namespace {

struct Attempt {
  const zend_execute_data* frame;
  std::optional<Refusal> refusal{};
  JMP_BUF* landing = nullptr;
};

decltype(zend_error_cb) report_as_usual = nullptr;
Attempt* open_attempt = nullptr;
bool broken = false;
std::shared_ptr<const ErrorDetail> cause;

bool is_about_memory(std::string_view message) {
  return message.starts_with("Allowed memory size") || message.starts_with("Out of memory") ||
         message.starts_with("Possible integer overflow in memory allocation");
}

std::string running_function() {
  const char* const name = get_active_function_name();
  return name == nullptr || *name == '\0' ? "{main}" : name;
}

ErrorDetail describe(const Refusal& refusal) {
  return {.message = refusal.message,
          .language = std::string(language),
          .type = "FatalError",
          .stack = {{std::string(language), refusal.file, refusal.line, running_function()}}};
}

void break_down(ErrorDetail detail) {
  if (std::exchange(broken, true)) return;
  if (is_about_memory(detail.message)) {
    detail.fault = Fault::limit;
    detail.message = "PHP's heap is past its limit (memory_limit; setting php.heap_bytes): " + detail.message;
  }
  detail.message += "; this fatal error made PHP restart afresh, so its variables, definitions and handles are gone";
  cause = std::make_shared<const ErrorDetail>(std::move(detail));
  log(LogLevel::error, Error(cause).report());
}

/// Returns if the script can be unwound in good order, and otherwise gives the place to jump to.
JMP_BUF* take_fatal(const Refusal& refusal) {
  if (refusal.type == E_USER_ERROR) {
    end_script(InPhp::current(), Error(describe(refusal)), Cleanup::skip);
    return nullptr;
  }
  if (open_attempt != nullptr && open_attempt->frame == EG(current_execute_data) && !is_about_memory(refusal.message)) {
    open_attempt->refusal = refusal;
    return open_attempt->landing;
  }
  break_down(describe(refusal));
  return EG(bailout);
}

/// PHP would display it on the process's standard error. Its log, unless that is a file, is the request's.
void report_to_request(int type, zend_string* file, const std::uint32_t line, zend_string* message) {
  PG(display_errors) = 0;
  if (PG(log_errors) && PG(error_log) != nullptr) report_as_usual(type, file, line, message);
  const bool logs = std::exchange(PG(log_errors), true);
  char* const log_file = std::exchange(PG(error_log), nullptr);
  report_as_usual(type, file, line, message);
  PG(error_log) = log_file;
  PG(log_errors) = logs;
  PG(display_errors) = PHP_DISPLAY_ERRORS_STDERR;
}

void on_error(int type, zend_string* file, const std::uint32_t line, zend_string* message) {
  if ((type & E_FATAL_ERRORS) == 0 || (type & E_DONT_BAIL) != 0) {
    const bool goes_astray = PG(display_errors) == PHP_DISPLAY_ERRORS_STDERR && !serves_one_program();
    return (goes_astray ? report_to_request : report_as_usual)(type, file, line, message);
  }
  JMP_BUF* const landing = take_fatal({.message = scrub_utf8(view(message)),
                                       .file = file == nullptr ? "" : scrub_utf8(view(file)),
                                       .line = static_cast<int>(line),
                                       .type = type & E_ALL});
  if (serves_one_program() && (broken || landing == nullptr)) {
    note_last_error(type & E_ALL, message, file == nullptr ? zend_empty_string : file, static_cast<int>(line));
  }
  if (broken) zend_bailout();
  if (landing != nullptr) LONGJMP(*landing, FAILURE);
}

[[gnu::noinline]] bool completes(FunctionRef<void()> body) {
  JMP_BUF* const outer = EG(bailout);
  JMP_BUF landing;
  EG(bailout) = &landing;
  if (SETJMP(landing) != 0) {
    EG(bailout) = outer;
    return false;
  }
  body();
  EG(bailout) = outer;
  return true;
}

}  // namespace

void install_fatal_handler() { report_as_usual = std::exchange(zend_error_cb, on_error); }

bool is_broken() { return broken; }
Error fatal_error() { return Error(cause); }

void check_heap() {
#ifdef ZEND_HAS_OOM
  if (ZEND_HAS_OOM()) zend_handle_delayed_oom();
#endif
}

void end_broken_program() {
  // Otherwise it was an overflow, which may have left any structure half changed.
  if ((PG(last_error_type) & E_FATAL_ERRORS) == 0) return;
  if (cause->fault == Fault::limit) survives([] { php_output_discard_all(); });
#ifdef ZEND_HAS_OOM
  // A PHP that delays the report of a full heap makes no call while this is set.
  EG(delayed_oom).state = ZEND_OOM_STATE_NONE;
#endif
  forget_fatal_error();
  survives([] {
    php_call_shutdown_functions();
    php_output_end_all();
  });
  broken = true;
}

void forget_fatal_error() {
  broken = false;
  open_attempt = nullptr;
}

bool survives(FunctionRef<void()> body) {
  if (completes(body)) return true;
  EG(current_execute_data) = nullptr;
  const bool overflowed = take_native_overflow();
  break_down(
      describe({.message = overflowed ? "stack overflow: some data is nested too deeply" : "an extension gave up"}));
  return false;
}

std::optional<Refusal> attempt(FunctionRef<void()> body) {
  Attempt own{.frame = EG(current_execute_data)};
  Attempt* const outer = std::exchange(open_attempt, &own);
  const bool completed = completes([&] {
    own.landing = EG(bailout);
    body();
  });
  open_attempt = outer;
  if (!completed && !own.refusal) zend_bailout();
  return own.refusal;
}

void Refusal::raise() const {
  zend_object* const error = zend_throw_exception(zend_ce_compile_error, message.c_str(), type);
  zend_update_property_stringl(zend_ce_error, error, ZEND_STRL("file"), file.data(), file.size());
  zend_update_property_long(zend_ce_error, error, ZEND_STRL("line"), line);
}

}  // namespace koine::php
