#pragma once

#include "engines/php/crossing.h"
#include "engines/php/top_level.h"

namespace koine::php {

/// Makes a top level that the sweep will delete once nothing refers to it. Any thread may call it.
TopLevelRef make_top_level(std::shared_ptr<Workspace> workspace, std::weak_ptr<Scope> scope);

/// The top level has lost its last reference, and may be gone already. Any thread may call it.
void ask_for_sweep(const TopLevel* top_level);

/// Collects cycles, and frees every top level that has ended and whose code nothing refers to.
void collect_garbage(InPhp& php);

/// Unsets the current top level's variables from which a proxy can be reached.
void unbind_foreign_objects(InPhp& php);

/// Drops all that leads from the current top level to an extension's object, which may write as it is freed.
void drop_native_objects(InPhp& php);

/// Makes the built-in functions that keep a script's code until PHP ends pin its top level.
void install_pinning();

}  // namespace koine::php
