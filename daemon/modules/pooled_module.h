#pragma once

#include "daemon/modules/module.h"

namespace koine {

class Templates;
struct Settings;

/// A module that runs in `source.processes` isolated workspaces.
std::unique_ptr<Module> make_pooled_module(ScriptHost& host, const Settings& settings, Templates& templates,
                                           const ModuleSource& source);

}  // namespace koine
