#pragma once

#include "engines/php/gate.h"
#include "engines/php/realm.h"

namespace koine::php {

/// Makes a realm that the sweep will delete once nothing holds it. Any thread may call it.
RealmHold make_realm(std::shared_ptr<Workspace> workspace, std::weak_ptr<Scope> scope);

/// Some realm has lost its last hold. Any thread may call it.
void ask_for_sweep();

/// Collects cycles, and frees every realm that has ended and whose code nothing refers to.
void collect_garbage(InPhp& php);

/// Unsets the current realm's variables from which a proxy can be reached.
void unbind_foreign_objects(InPhp& php);

/// Makes the built-in functions that keep a raw pointer to a script's code pin its realm.
void install_pinning();

}  // namespace koine::php
