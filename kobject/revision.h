#pragma once

#include "kobject/kobject.h"

namespace koine {

/// Makes any method of a live list or map one atomic edit, with no lock held while the script's own code runs.
///
///     revision = revise(container)
///     repeat:
///       seen = revision.contents()
///       edited = a copy of seen, changed by the language's own method
///     until revision.call(seen, edited)
///
/// `contents` is a list: of a list's live items, or of a map's [key, value] pairs. `call` takes two such lists, both
/// converted in the same way. What the script left alone stays exactly what it was, also where it moved, whatever
/// the trip through the language made of it. False means that another thread's edit came between, and the same
/// revision then has new contents. Edits of a map's other keys do not count as that, and mostly appends do not.
///
/// `part` is null for the whole. Of a map it may be a list of keys, whose pairs are given where they exist, or the
/// position of one pair, such as 0 or -1. Hold no engine's lock, and use the revision on one thread.
Ref revise(Ref container, Value part = {});

/// A list of the registry or of another process, which does `insert_items` there.
class DistantList {
 public:
  virtual ~DistantList() = default;
  virtual std::size_t insert(std::int64_t start, std::span<const Value> items) = 0;
};

/// Puts `items` into a list, as `splice` does, and gives the size that this very edit made.
std::size_t insert_items(KObject& list, std::int64_t start, std::span<const Value> items);

}  // namespace koine
