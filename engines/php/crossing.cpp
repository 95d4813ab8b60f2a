#include "engines/php/crossing.h"

#include <zend_fibers.h>

#include "engines/php/errors.h"
#include "engines/php/executor.h"
#include "engines/php/fatal.h"
#include "engines/php/input.h"
#include "engines/php/memory.h"
#include "engines/php/output.h"
#include "engines/php/overflow.h"
#include "engines/php/process.h"
#include "engines/php/runtime.h"
#include "engines/php/top_level.h"

namespace koine::php {
namespace {

InPhp* innermost = nullptr;

/// With no frame at all, PHP would treat an exception as uncaught and fatal.
zend_function bottom_function{.type = ZEND_INTERNAL_FUNCTION};

std::optional<Error> failure_of(InPhp& php, FunctionRef<void(InPhp&)> body) {
  try {
    body(php);
    return std::nullopt;
  } catch (...) {
    return current_error();
  }
}

}  // namespace

InPhp::InPhp()
    : outer_(std::exchange(innermost, this)),
      outer_frame_(std::exchange(EG(current_execute_data), &bottom_)),
      outer_exception_(std::exchange(EG(exception), nullptr)),
      outer_throw_site_(EG(opline_before_exception)),
      outer_fake_scope_(std::exchange(EG(fake_scope), nullptr)),
      outer_top_level_(TopLevel::current()),
      outer_stack_floor_(std::exchange(stack_floor(), floor_of_this_thread())),
      in_fiber_(EG(active_fiber) != nullptr) {
  bottom_function.common.function_name = zend_empty_string;
  bottom_.func = &bottom_function;
  // A Fiber that was suspended from here would take other languages' frames with it.
  if (in_fiber_) zend_fiber_switch_block();
}

InPhp::~InPhp() {
  if (in_fiber_) zend_fiber_switch_unblock();
  if (outer_ != nullptr && !is_broken()) TopLevel::switch_to(outer_top_level_);
  stack_floor() = outer_stack_floor_;
  EG(fake_scope) = outer_fake_scope_;
  EG(opline_before_exception) = outer_throw_site_;
  EG(exception) = outer_exception_;
  EG(current_execute_data) = outer_frame_;
  innermost = outer_;
}

InPhp& InPhp::current() { return *innermost; }

void InPhp::throw_pending() { throw take_exception(*this); }

zend_execute_data* InPhp::top_level_frame(const TopLevel* top_level) const {
  for (const InPhp* entry = this; entry != nullptr; entry = entry->outer_) {
    for (zend_execute_data* frame = entry->outer_frame_; frame != nullptr; frame = frame->prev_execute_data) {
      if (frame->func != nullptr && (ZEND_CALL_INFO(frame) & ZEND_CALL_HAS_SYMBOL_TABLE) != 0 &&
          frame->symbol_table == &EG(symbol_table) && top_level_of(*frame->func) == top_level) {
        return frame;
      }
    }
  }
  return nullptr;
}

/// One entry into PHP, from the moment that the lock is held.
class EngineEntry {
 public:
  EngineEntry() { prepare_thread_for_overflow(); }

  void run(TopLevel* top_level, FunctionRef<void(InPhp&)> body) {
    if (innermost == nullptr && !is_running()) {
      const InPhp booting;
      start_runtime();
    }
    const bool was_child = in_forked_child();
    resume();
    if (top_level != nullptr) top_level->check_not_lost();

    if (innermost == nullptr && has_releases(true)) stay(nullptr, [](InPhp& inner) { run_releases(inner); });
    if (!failure_) stay(top_level, body);
    if (in_forked_child() && !was_child) end_forked_child(failure_);
    if (innermost == nullptr && has_releases(true) && !is_broken())
      stay(nullptr, [](InPhp& inner) { run_releases(inner); });
    if (is_broken() && innermost == nullptr) {
      const InPhp ending;
      discard_runtime();
    }
    if (failure_) throw Error(*failure_);
  }

 private:
  void stay(TopLevel* top_level, FunctionRef<void(InPhp&)> body) {
    InPhp php;
    const auto note = [this](std::optional<Error> failure) {
      if (!failure_) failure_ = std::move(failure);
    };
    survives([&] {
      if (top_level != nullptr) {
        TopLevel::switch_to(top_level);
        renew_input(*top_level);
      }
      note(failure_of(php, body));
      if (!is_broken()) note(failure_of(php, [](InPhp& same) { tidy(same); }));
      if (!is_broken()) check_heap();
    });
    if (is_broken()) failure_ = fatal_error();
  }

  static void tidy(InPhp& php) {
    if (php.is_outermost()) end_output_buffers_of_call();
    // The destructor of a temporary, or of an exception, may have thrown.
    std::optional<Error> late;
    while (EG(exception) != nullptr || php.returning.thrown || php.ending.thrown) {
      if (EG(exception) != nullptr) late = take_exception(php);
      php.returning = {};
      php.ending = {};
    }
    if (late) throw Error(*late);
  }

  HeldLock held_;
  std::optional<Error> failure_;
};

void run_in_php(TopLevel* top_level, FunctionRef<void(InPhp&)> body) {
  here_or_on_worker(*options().host, [&] {
    php_lock().acquire();
    EngineEntry().run(top_level, body);
  });
}

bool try_in_php(TopLevel* top_level, FunctionRef<void(InPhp&)> body) {
  return here_or_on_worker(*options().host, [&] {
    if (!php_lock().try_acquire()) return false;
    EngineEntry().run(top_level, body);
    return true;
  });
}

void from_script(FunctionRef<void(InPhp&)> body) {
  if (!is_broken()) {
    InPhp& php = InPhp::current();
    const auto failure = failure_of(php, body);
    if (failure && !is_broken()) raise(php, *failure);
  }
  // PHP leaves by longjmp, so every destructor must have run by the next line.
  if (is_broken()) zend_bailout();
}

void step_out() {
  if (in_forked_child()) throw Error(Fault::denied, "a forked child has only PHP, and cannot reach the daemon");
  php_lock().step_out();
}

void resume() {
  if (is_broken()) throw fatal_error();
  forget_files();
}

}  // namespace koine::php
