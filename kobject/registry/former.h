#pragma once

#include <memory>
#include <vector>

#include "kobject/registry/node.h"

namespace koine {

/// Whether it has so few items, at all depths together, that a copy costs next to nothing.
bool is_small(const InTree& lock, const Slot& slot);

/// A copy of `slot` as it now stands. That of a large list or map is made only once a script needs it, by taking
/// back the edits that have come since, which a Journal keeps until then.
Slot copy_lazily(const InTree& lock, const Slot& slot);

class Journal;

/// How to take one edit back.
struct Undo {
  /// From the journal's node to the edited one.
  Path keys;
  Edit edit;
  std::size_t bytes;
};

/// Tells the journals of the edits of one transaction. Destroy it with no lock held.
class Recorder {
 public:
  /// Right after the edit is applied.
  void note(const InTree& lock, const Edit& edit);
  /// The edits so far were taken back.
  void rewind() { rewound_ = noted_.size(); }
  void commit(const InTree& lock);

 private:
  std::vector<std::pair<std::shared_ptr<Journal>, Undo>> noted_;
  std::size_t rewound_ = 0;
  /// What the journals no longer need.
  std::vector<std::shared_ptr<void>> dropped_;
};

}  // namespace koine
