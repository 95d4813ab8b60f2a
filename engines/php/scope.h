#pragma once

#include <memory>

#include "kobject/engine.h"

namespace koine::php {

/// Takes no lock: PHP boots, and the scope gets its names, at the first use.
std::shared_ptr<Scope> make_scope(std::shared_ptr<Workspace> workspace);

}  // namespace koine::php
