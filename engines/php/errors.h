#pragma once

#include <cstdint>

#include "engines/php/crossing.h"

namespace koine::php {

/// Clears PHP's pending exception, and gives it as an Error.
Error take_exception(InPhp& php);

/// The pending exception has left a script's top level. Gives it to the script's handler, if there is one; whatever is
/// pending afterwards is the script's failure.
void handle_uncaught(InPhp& php);

/// For `error_get_last` in the shutdown functions of a program that this error ends. After any but an uncaught
/// exception, which has E_DONT_BAIL, no destructor runs.
void note_last_error(int type, zend_string* message, zend_string* file, int line);

/// What PHP throws for a value that any language might throw.
Owned exception_for(InPhp& php, const Value& thrown);

/// Makes `error` PHP's pending exception.
void raise(InPhp& php, const Error& error);

enum class Cleanup : std::uint8_t { run, skip };

/// Unwinds the script with something that no `catch` matches. It leaves the entry as `error`.
void end_script(InPhp& php, const Error& error, Cleanup finally_blocks);

}  // namespace koine::php
