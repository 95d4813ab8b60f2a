#pragma once

#include "engines/python/py_ref.h"
#include "kobject/engine.h"

namespace koine::python {

/// Compiled source. Any part may be absent.
struct Program {
  PyRef statements{};
  PyRef last_expression{};
  /// A list of the code of its class bodies.
  PyRef classes{};
  bool deletes_names = false;

  [[nodiscard]] bool awaits() const;
};

/// Compiles the source, or finds it in a cache that all workspaces share.
Program compile(InPython& python, const Source& source);

/// Throws what `compile` would, and keeps nothing.
void check_syntax(InPython& python, const Source& source);

}  // namespace koine::python
