#pragma once

#include <optional>
#include <span>
#include <string>

#include "engines/python/py_ref.h"

// `koine python`. The program is called from here, so that no frame of the glue lies under its own.
// glue/stand_in.py does the rest.

namespace koine::python {

void define_stand_in(InPython& python);

/// As `Engine::decline_program` and `Engine::run_program`.
std::optional<std::string> decline_stock_program(InPython& python, std::span<const std::string> arguments);
std::optional<int> run_stock_program(InPython& python, std::span<const std::string> arguments);

/// Then its threads have been waited for.
bool has_run_stock_program();

/// Flushes such a program's standard streams, and reports a failure. Gives the status that follows from one.
std::optional<int> flush_stock_program(InPython& python);

/// Ends the process with SIGINT if a KeyboardInterrupt ended such a program, so that a shell knows of it.
void pass_interrupt_on();

}  // namespace koine::python
