#pragma once

#include "store/store.h"

namespace koine {

/// A state file that holds what `store` now does, whichever kind of store that is. It is made in the folder for
/// temporary files, and has no name there. Throws the cause.
Ref make_backup(Store& store);

/// Its next bytes, which are none at the end. Empty where `backup` is something else.
std::optional<Bytes> read_backup(KObject& backup);

/// Takes in a state file, part by part, in the folder for temporary files. Throws the cause.
Ref begin_upload();
/// False where `upload` is something else.
bool add_to_upload(KObject& upload, std::string_view part);

struct Uploaded {
  /// A map, less what is transient.
  Value data;
  Records::ByKind records;
};
/// Expects what `begin_upload` gave. Throws `Fault::invalid` where it is no sound state file.
Uploaded read_upload(KObject& upload, const Transient& transient);

}  // namespace koine
