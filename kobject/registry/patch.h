#pragma once

#include <span>

#include "kobject/registry/node.h"

namespace koine {

class Transaction;

/// One step of a patch. Its paths start at the registry's root.
struct PatchOp {
  /// The numbers are part of a cluster's stored format.
  enum class Verb : std::uint8_t { add, remove, replace, move, copy, test };

  Verb verb = Verb::test;
  Path path{};
  Path from{};
  Slot value{};
};

/// Applies a list of RFC 6902 steps to the document at `base`, in one transaction. A document that is missing
/// reads as null, so that a `test` can guard its creation. A malformed step is `Fault::invalid`, a missing
/// target `Fault::not_found`, and a `test` that does not hold `Fault::test_failed`.
void apply_patch(Node& root, std::span<const Value> base, const Value& steps);

/// The same for steps that are parsed, of a document whose path is that long.
void apply_steps(Transaction& edits, Node& root, std::size_t base_length, std::span<const PatchOp> steps);

/// `base`, and then the steps of a JSON Pointer. Throws `Fault::invalid`.
Path parse_pointer(std::span<const Value> base, const std::string& pointer);

}  // namespace koine
