#pragma once

#include <memory>

#include "kobject/value.h"

namespace koine {

class Runtime;
class ScriptWorkspace;
struct Caller;

/// `koine.caller`, and the payload of `koine.disconnect`.
Value describe_caller(const Caller& caller);

/// The `koine` object of one workspace.
Ref make_api(Runtime& runtime, std::weak_ptr<ScriptWorkspace> workspace);

/// The `koine` object of libraries, which serves the workspace of the current Activity.
Ref make_library_api(Runtime& runtime);

}  // namespace koine
