#pragma once

#include "daemon/modules/module.h"

namespace koine {

/// A module with a workspace of its own in the common process.
std::unique_ptr<Module> make_common_module(ScriptHost& host, ModuleSource source);

}  // namespace koine
