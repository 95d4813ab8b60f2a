#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engines/php/top_level.h"

// PHP in a template. What is preloaded goes into one top level, which becomes that of each child's workspace.

namespace koine::php {

/// As those of Engine.
void preload(std::string_view name);
std::vector<std::string> loaded_files();
void adopt_process();

/// Whether PHP has been started in a process that has yet to fork, and so may start no thread.
bool is_template();

/// Gives that top level, once. Needs no lock, since nothing has entered it since the fork.
std::optional<TopLevelRef> take_preloaded(std::shared_ptr<Workspace> workspace, std::weak_ptr<Scope> scope);

}  // namespace koine::php
