#pragma once

#include <memory>

#include "engines/js/in_js.h"
#include "kobject/engine.h"

namespace koine::js {

/// Takes no lock: the glue's half of the scope is made at its first use.
std::shared_ptr<Scope> make_scope(std::shared_ptr<Workspace> workspace);

/// Whether evaluated source defined `function`, and not a library or Node.
bool is_script_function(Handle function);
/// Whether such source is on this thread's stack. Runs no JavaScript.
bool is_script_running(InJs& js);

}  // namespace koine::js
