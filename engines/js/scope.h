#pragma once

#include <memory>

#include "kobject/engine.h"

namespace koine::js {

/// Takes no lock: the glue's half of the scope is made at its first use.
std::shared_ptr<Scope> make_scope(std::shared_ptr<Workspace> workspace);

}  // namespace koine::js
