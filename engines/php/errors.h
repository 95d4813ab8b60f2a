#pragma once

#include <cstdint>

#include "engines/php/gate.h"

namespace koine::php {

/// Declares Koine\ForeignError. From module start-up.
void register_foreign_error();

/// Clears PHP's pending exception, and gives it as an Error.
Error take_exception(InPhp& php);

/// Makes `error` PHP's pending exception.
void raise(InPhp& php, const Error& error);

enum class Cleanup : std::uint8_t { run, skip };

/// Unwinds the script with something that no `catch` matches. It leaves the entry as `error`.
void end_script(InPhp& php, const Error& error, Cleanup finally_blocks);

}  // namespace koine::php
