#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "kobject/kobject.h"
#include "kobject/registry/weight.h"

namespace koine {

class Ledger;
class Node;
class Sequencer;

/// About what an empty list or map takes in memory.
inline constexpr std::size_t node_bytes = 512;

/// What all the nodes of one registry share, detached ones included.
struct Tree {
  std::mutex mutex;
  /// While this is 0, an edit does no work for observers.
  std::size_t watches = 0;
  /// Those of them that want a warning.
  std::size_t warned_watches = 0;
  /// The same for `copy_lazily`. It falls with no lock held.
  std::atomic<std::size_t> journals = 0;

  /// The weight of the root, which may be read with no lock, and what no write may raise it past.
  std::atomic<std::size_t> bytes = 0;
  std::size_t most_bytes = std::numeric_limits<std::size_t>::max();
  /// Null where nothing is stored, and while what was stored is being loaded.
  Ledger* ledger = nullptr;
  /// The number of the last commit that a store was given. Empty where there is no store.
  std::optional<std::uint64_t> last_commit;
  /// Null unless this is a cluster's replica. Set before any script runs.
  Sequencer* sequencer = nullptr;
  /// While it is set, lists and maps show what every replica has: no local entries, and null for local items.
  bool hides_local = false;

  /// While it lives and until its time, only one thread may edit. See `KObject::take_precedence`.
  struct Precedence {
    const void* thread;
    std::chrono::steady_clock::time_point until;
  };
  const Precedence* precedence = nullptr;
  std::condition_variable precedence_ended;

  /// Takes the lock once no other thread has precedence.
  std::unique_lock<std::mutex> lock_for_editing();
};

/// Proof that the tree's lock is held. No engine may be entered meanwhile.
using InTree = std::unique_lock<std::mutex>;

/// Which replicas have a slot. Without a cluster it makes no difference.
enum class Locality : std::uint8_t {
  /// All, unless it is a script's object.
  common,
  /// Only this one, and it outlasts other replicas' writes to the maps above it: a module's name, or transient data.
  kept,
  /// A map that is here only to hold such slots. It becomes common once common data is put in it.
  scaffold,
  /// Only this one, since its key holds a script's object.
  own,
  /// In a write alone: it leaves no entry at its key.
  hole,
};

/// One stored value: a scalar, a list or map of the tree, or a script's object.
struct Slot {
  [[no_unique_address]] Value value{};
  /// In the value's padding.
  Locality locality = Locality::common;
  /// Set where `value` is a list or map of the tree.
  Node* node = nullptr;
  /// Keeps the bare names of a script's object working.
  std::shared_ptr<void> lease{};

  [[nodiscard]] bool holds_script_object() const { return node == nullptr && value.is(Value::Type::object); }
  [[nodiscard]] bool is_local() const { return locality != Locality::common || holds_script_object(); }
  [[nodiscard]] Weight weight() const;
};

/// A key as the registry holds it: with no `Form` at any depth. Throws as `make_slot` does, but enters no engine.
Value formless(const Value& key);

/// Copies plain data into nodes that have no parent yet. Enters engines, so hold no lock.
/// Throws where the data holds a cycle, is too deep, or would explode once its shared parts are told apart.
Slot make_slot(const std::shared_ptr<Tree>& tree, const Value& value);

/// A copy that has no parent yet. Adds its size in memory to `bytes`.
Slot clone(const InTree& lock, const Slot& slot, std::size_t& bytes);

/// Throws unless `slot` may stand under `depth` lists and maps, where they may be nested `most` deep.
void check_nesting(const InTree& lock, const Slot& slot, std::size_t depth, std::size_t most);

/// Takes values out of the tree for a reader, whose workspace then borrows the leases of the scripts' objects.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  Value live(const Slot& slot);
  Value copy(const InTree& lock, const Slot& slot);

 private:
  std::vector<Slot> leased_;
};

}  // namespace koine
