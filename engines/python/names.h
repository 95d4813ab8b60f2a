#pragma once

#include <memory>

#include "engines/python/py_ref.h"
#include "kobject/remembering_scope.h"

// Bare names. A workspace's `__builtins__` is a NameFinder, which asks the other languages for what Python's built-ins
// lack. The interpreter specialises the loading of built-ins only from an exact dict, so a function whose global names
// are all Python's own is given the real one as it is created, and runs as fast as on the stock interpreter.

namespace koine::python {

void define_names(InPython& python);

PyRef make_name_finder(InPython& python, std::shared_ptr<Workspace> workspace, std::weak_ptr<RememberingScope> scope);

/// Lets go of the few foreign functions that are kept because they were used lately.
void forget_recent_finds(InPython& python);

/// The workspace whose top level `globals` is, or null.
Workspace* workspace_of(InPython& python, PyObject* globals);

/// Lets the functions in `code` count on the names that it binds further down.
void note_declarations(InPython& python, PyObject* code);

}  // namespace koine::python
