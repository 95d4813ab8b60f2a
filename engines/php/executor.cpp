#include "engines/php/executor.h"

#include <zend_extensions.h>
#include <zend_observer.h>

#include <algorithm>
#include <unordered_map>

#include "engines/php/memory.h"
#include "engines/php/top_level.h"
#include "kobject/thread.h"

namespace koine::php {
namespace {

/// What is left for built-in functions, and for raising the error.
constexpr std::uintptr_t stack_reserve = std::uintptr_t{512} << 10U;

int top_level_slot = 0;
int body_slot = 0;
int epoch_slot = 0;
bool has_run = false;
std::uintptr_t epoch = 1;
std::uintptr_t lowest_address = 0;

struct FiberState {
  TopLevel* top_level;
  std::uintptr_t floor;
};
std::unordered_map<const zend_fiber_context*, FiberState> resting_fibers;

void refresh_cache(zend_execute_data* frame) {
  void** const cache = frame->run_time_cache;
  if (reinterpret_cast<std::uintptr_t>(cache[epoch_slot]) == epoch) return;
  std::fill(cache + zend_op_array_extension_handles, cache + (frame->func->op_array.cache_size / sizeof(void*)),
            nullptr);
  cache[epoch_slot] = reinterpret_cast<void*>(epoch);
}

void execute(zend_execute_data* frame) {
  if (is_broken()) zend_bailout();
  // Only between two instructions can the error be raised safely, and that is where PHP handles an interrupt.
  if (stack_is_low()) zend_atomic_bool_store_ex(&EG(vm_interrupt), true);
  if ((frame->func->common.fn_flags & ZEND_ACC_CALL_VIA_TRAMPOLINE) != 0) return execute_ex(frame);
  has_run = true;
  note_script_running();
  refresh_cache(frame);
  TopLevel* const home = top_level_of(*frame->func);
  TopLevel* const caller = TopLevel::current();
  if (home == caller || home == nullptr) return execute_ex(frame);
  TopLevel::switch_to(home);
  execute_ex(frame);
  TopLevel::switch_to(caller);
}

void on_fiber_switch(zend_fiber_context* from, zend_fiber_context* to) {
  if (is_broken()) return resting_fibers.clear();
  if (from->status != ZEND_FIBER_STATUS_DEAD) resting_fibers[from] = {TopLevel::current(), lowest_address};
  if (const auto resumed = resting_fibers.extract(to)) {
    TopLevel::switch_to(resumed.mapped().top_level);
    lowest_address = resumed.mapped().floor;
  } else {
    // A new Fiber's handle lies at the top of its stack.
    const std::uintptr_t size = EG(fiber_stack_size);
    lowest_address = reinterpret_cast<std::uintptr_t>(to->handle) - size + std::min(stack_reserve, size / 4);
  }
}

}  // namespace

void install_executor() {
  static zend_extension extension{
      .name = const_cast<char*>("Koine"),
      .version = const_cast<char*>(""),
      .author = const_cast<char*>("Koine"),
      .copyright = const_cast<char*>(""),
      .op_array_ctor = [](zend_op_array* code) { code->reserved[top_level_slot] = TopLevel::current(); }};
  top_level_slot = zend_get_resource_handle("koine");
  body_slot = zend_get_resource_handle("koine");
  epoch_slot = zend_get_op_array_extension_handle("koine");
  zend_register_extension(&extension, nullptr);
  zend_execute_ex = execute;
  zend_observer_fiber_switch_register(on_fiber_switch);
  zend_observer_fiber_destroy_register([](zend_fiber_context* ended) { resting_fibers.erase(ended); });
}

bool has_reserved_slots() { return body_slot >= 0; }

bool executor_has_run() { return has_run; }

TopLevel* top_level_of(const zend_function& function) {
  return static_cast<TopLevel*>(function.type == ZEND_INTERNAL_FUNCTION
                                    ? function.internal_function.reserved[top_level_slot]
                                    : function.op_array.reserved[top_level_slot]);
}

void set_top_level_of(zend_internal_function& function, TopLevel* top_level) {
  function.reserved[top_level_slot] = top_level;
}

void intercept(zend_function* function, zif_handler wrapper) {
  if (function == nullptr || function->internal_function.reserved[body_slot] != nullptr) return;
  zend_internal_function& built_in = function->internal_function;
  built_in.reserved[body_slot] = reinterpret_cast<void*>(std::exchange(built_in.handler, wrapper));
}

void proceed(zend_execute_data* call, zval* result) {
  reinterpret_cast<zif_handler>(call->func->internal_function.reserved[body_slot])(call, result);
}

void forget_inline_caches() { ++epoch; }

std::uintptr_t& stack_floor() { return lowest_address; }

std::uintptr_t floor_of_this_thread() {
  const StackBounds& bounds = stack_bounds();
  return bounds.low + std::min(stack_reserve, (bounds.high - bounds.low) / 8);
}

bool stack_is_low() { return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < lowest_address; }

}  // namespace koine::php
