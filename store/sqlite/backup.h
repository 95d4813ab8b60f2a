#pragma once

#include "store/store.h"

namespace koine {

/// A state file that holds what `store` now does, whichever kind of store that is. It is made in the folder for
/// temporary files, and has no name there. Throws the cause.
Ref make_backup(Store& store);

/// Its next bytes, which are none at the end. Empty where `backup` is something else.
std::optional<Bytes> read_backup(KObject& backup);

}  // namespace koine
