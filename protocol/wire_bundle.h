#pragma once

#include "kobject/value.h"

namespace koine {

/// A MIME bundle as clients get it: a tree of JSON's own types, with bytes as base64 text. Null stays null.
/// Throws `Fault::conversion` for what is no bundle, and `Fault::limit` past the result limit.
Value wire_bundle(const Value& bundle);

}  // namespace koine
