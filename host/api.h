#pragma once

#include <memory>

#include "kobject/value.h"

namespace koine {

class ScriptHost;
class LocalWorkspace;
struct Caller;

/// `koine.caller`, and the payload of `koine.disconnect`.
Value describe_caller(const Caller& caller);

/// The `koine` object of one workspace.
Ref make_api(ScriptHost& host, std::weak_ptr<LocalWorkspace> workspace);

/// The `koine` object of libraries, which serves the workspace of the current Activity.
Ref make_library_api(ScriptHost& host);

}  // namespace koine
