#pragma once

#include "engines/php/gate.h"
#include "engines/php/realm.h"

namespace koine::php {

/// Makes a realm that the sweep will delete once nothing holds it. Any thread may call it.
RealmHold make_realm(std::shared_ptr<Workspace> workspace, std::weak_ptr<Scope> scope);

/// The realm has lost its last hold, and may be gone already. Any thread may call it.
void ask_for_sweep(const Realm* realm);

/// Collects cycles, and frees every realm that has ended and whose code nothing refers to.
void collect_garbage(InPhp& php);

/// Unsets the current realm's variables from which a proxy can be reached.
void unbind_foreign_objects(InPhp& php);

/// Drops all that leads from the current realm to an extension's object, which may have more to write as it is freed.
void drop_native_objects(InPhp& php);

/// Makes the built-in functions that keep a script's code until PHP ends pin its realm.
void install_pinning();

}  // namespace koine::php
