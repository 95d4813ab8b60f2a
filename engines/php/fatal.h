#pragma once

#include <optional>

#include "engines/php/crossing.h"

namespace koine::php {

/// Takes over PHP's handling of fatal errors.
void install_fatal_handler();

/// Runs `body`, and returns false if a fatal error jumped out of it. Then PHP `is_broken()`.
bool survives(FunctionRef<void()> body);

/// Some builds of PHP report a full heap only at the next instruction, which may be another request's. This does it
/// now.
void check_heap();

/// What broke PHP.
Error fatal_error();
/// Ends the program as PHP does after a fatal error: with its shutdown functions and output buffers.
void end_broken_program();
/// PHP has been shut down, and may start again.
void forget_fatal_error();

struct Refusal {
  std::string message;
  std::string file;
  int line = 0;
  int type = E_ERROR;

  /// Throws it in PHP, as a CompileError whose code is `type`.
  void raise() const;
};

/// For compiling and linking, where PHP reports a mistake as a fatal error but no script is cut short.
/// Gives that mistake, after which the caller must put the compiler's state back. Graver errors jump on.
std::optional<Refusal> attempt(FunctionRef<void()> body);

}  // namespace koine::php
