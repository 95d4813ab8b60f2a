#pragma once

#include <cstdint>

#include "engines/php/zend.h"

namespace koine::php {

class TopLevel;

/// Stands between PHP and each function that it runs, to switch top levels and to watch the stack. From module
/// start-up.
void install_executor();
/// False where other extensions have used up the slots that PHP reserves in each function.
bool has_reserved_slots();
/// An extension may stand in front of it, as debuggers do, as long as it passes calls on.
bool executor_has_run();

/// The top level that compiled it. Null for built-in functions and glue.
TopLevel* top_level_of(const zend_function& function);
void set_top_level_of(zend_internal_function& function, TopLevel* top_level);

/// Puts `wrapper` in front of a built-in function or method, unless it has one already. Null is a function that
/// this PHP lacks. Only while booting.
void intercept(zend_function* function, zif_handler wrapper);
/// From such a wrapper: runs the function's own body.
void proceed(zend_execute_data* call, zval* result);

/// Makes every function look up again the functions, classes and constants that it has cached.
void forget_inline_caches();

/// The lowest address that the running PHP code may take its stack to.
std::uintptr_t& stack_floor();
std::uintptr_t floor_of_this_thread();
bool stack_is_low();

}  // namespace koine::php
