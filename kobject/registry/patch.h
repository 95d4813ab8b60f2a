#pragma once

#include <span>

#include "kobject/registry/node.h"

namespace koine {

/// Applies a list of RFC 6902 steps to the document at `base`, in one transaction. A document that is missing
/// reads as null, so that a `test` can guard its creation. A malformed step is `Fault::invalid`, a missing
/// target `Fault::not_found`, and a `test` that does not hold `Fault::test_failed`.
void apply_patch(Node& root, std::span<const Value> base, const Value& steps);

/// `base`, and then the steps of a JSON Pointer. Throws `Fault::invalid`.
Path parse_pointer(std::span<const Value> base, const std::string& pointer);

}  // namespace koine
