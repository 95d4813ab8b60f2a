#include "engines/php/interrupt.h"

#include <dlfcn.h>

#include <ctime>
#include <thread>

#include "engines/php/errors.h"
#include "engines/php/executor.h"
#include "engines/php/process.h"

namespace koine::php {
namespace {

using Seconds = std::chrono::duration<double>;

std::atomic<unsigned> interrupts_heard = 0;
/// With which pcntl runs handlers, after `pcntl_async_signals`.
void (*dispatch_signals)(zend_execute_data*) = nullptr;

bool is_call(const zend_op& instruction) {
  return instruction.opcode == ZEND_DO_ICALL || instruction.opcode == ZEND_DO_FCALL ||
         instruction.opcode == ZEND_DO_FCALL_BY_NAME;
}

/// PHP unwinds as if the frame's next instruction had run and failed, and so would free what it has not yet made.
/// Moves the frame to where that is harmless, or returns false if there is no such place near.
bool make_ready_to_throw(zend_execute_data& frame) {
  if ((frame.func->common.fn_flags & ZEND_ACC_CALL_VIA_TRAMPOLINE) != 0) return false;
  const zend_op* const next = frame.opline;
  if (next > frame.func->op_array.opcodes && is_call(next[-1]) && next[-1].result_type != IS_UNUSED) {
    const Owned result = Owned::adopt(*ZEND_CALL_VAR(&frame, next[-1].result.var));
    frame.opline = next - 1;
    return true;
  }
  return frame.call == nullptr && next->opcode != ZEND_ROPE_ADD && next->opcode != ZEND_ROPE_END &&
         next->opcode != ZEND_FAST_RET && next->opcode != ZEND_DISCARD_EXCEPTION;
}

/// PHP also hears interrupts as a callback returns to C code, where the frame is not between two instructions.
bool is_end_of_callback(const void* return_address) {
  Dl_info place{};
  return dladdr(return_address, &place) != 0 && place.dli_saddr == reinterpret_cast<void*>(zend_call_function);
}

/// Where nothing can be raised, the next interrupt will do it: they keep coming.
void on_interrupt(zend_execute_data* frame) {
  ++interrupts_heard;
  if (dispatch_signals != nullptr && (is_isolated() || in_forked_child())) dispatch_signals(frame);
  const ActivityFrame* const activity_frame = ActivityFrame::current();
  const bool is_stopped = activity_frame != nullptr && activity_frame->urgency() != Urgency::none;
  if ((!is_stopped && !stack_is_low()) || EG(exception) != nullptr) return;
  if (frame == nullptr || frame->func == nullptr) return;
  if (ZEND_USER_CODE(frame->func->type)) {
    if (is_end_of_callback(__builtin_return_address(0))) return interrupt();
    if (!make_ready_to_throw(*frame)) return;
  }
  from_script([](InPhp&) {
    check_stop();
    throw Error(Fault::stack_overflow, "stack overflow: PHP's calls are nested too deeply");
  });
}

/// No one wait ends for both a stop and a signal, so this takes short ones. Gives the time that a signal has cut off.
Seconds sleep_until_signal(Clock::time_point until) {
  constexpr Clock::duration slice = std::chrono::milliseconds(20);
  for (auto now = Clock::now(); now < until; now = Clock::now()) {
    check_stop();
    const timespec nap{.tv_nsec = std::chrono::nanoseconds(std::min(until - now, slice)).count()};
    if (nanosleep(&nap, nullptr) != 0) return std::max<Seconds>(until - Clock::now(), {});
  }
  return {};
}

enum class Signals : std::uint8_t { ignored, heard };

Seconds pause_for(Seconds time, Signals signals = Signals::ignored) {
  constexpr Seconds longest = std::chrono::years(100);
  const auto until = Clock::now() + std::chrono::ceil<Clock::duration>(std::min(time, longest));
  Seconds left{};
  from_script([&](InPhp& php) {
    abroad(php, [&] {
      if (signals == Signals::heard && is_isolated()) {
        left = sleep_until_signal(until);
      } else {
        Signal().wait(until);
      }
    });
  });
  return left;
}

// These leave a time that is out of range to PHP's own function, which complains and does not wait.

void sleep_seconds(zend_execute_data* call, zval* result) {
  zend_long seconds = 0;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "l", &seconds) != SUCCESS) return;
  if (seconds < 0) return proceed(call, result);
  const Seconds left = pause_for(Seconds(seconds), Signals::heard);
  ZVAL_LONG(result, static_cast<zend_long>(left.count()));
}

void sleep_microseconds(zend_execute_data* call, zval* result) {
  zend_long amount = 0;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "l", &amount) != SUCCESS) return;
  if (amount < 0) return proceed(call, result);
  pause_for(std::chrono::microseconds(amount), Signals::heard);
}

void sleep_nanoseconds(zend_execute_data* call, zval* result) {
  zend_long seconds = 0;
  zend_long nanoseconds = 0;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "ll", &seconds, &nanoseconds) != SUCCESS) return;
  if (seconds < 0 || nanoseconds < 0 || nanoseconds >= std::nano::den) return proceed(call, result);
  pause_for(Seconds(seconds) + std::chrono::nanoseconds(nanoseconds));
  ZVAL_TRUE(result);
}

void sleep_until(zend_execute_data* call, zval* result) {
  double moment = 0;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "d", &moment) != SUCCESS) return;
  const Seconds left = Seconds(moment) - std::chrono::system_clock::now().time_since_epoch();
  if (left.count() <= 0) return proceed(call, result);
  pause_for(left);
  ZVAL_TRUE(result);
}

}  // namespace

void install_interrupt() {
  dispatch_signals = std::exchange(zend_interrupt_function, on_interrupt);
  replace_in_daemon<sleep_seconds>("sleep");
  replace_in_daemon<sleep_microseconds>("usleep");
  replace_in_daemon<sleep_nanoseconds>("time_nanosleep");
  replace_in_daemon<sleep_until>("time_sleep_until");
  // The limit would be one timer for all workspaces, and end in a fatal error. Requests have deadlines instead.
  static_cast<zend_ini_entry*>(zend_hash_str_find_ptr(EG(ini_directives), ZEND_STRL("max_execution_time")))->on_modify =
      nullptr;
}

void interrupt() { zend_atomic_bool_store_ex(&EG(vm_interrupt), true); }

void touch() {
  const unsigned before = interrupts_heard;
  while (php_lock().is_running() && interrupts_heard == before) {
    interrupt();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace koine::php
