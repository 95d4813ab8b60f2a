#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "kobject/kobject.h"
#include "kobject/registry/weight.h"

namespace koine {

class Node;
class TreeMutex;
struct Tree;

/// Proof that the tree's lock is held. No engine may be entered meanwhile.
using InTree = std::unique_lock<TreeMutex>;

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

/// One value of the registry: a scalar, a list or map of the tree, or a script's object.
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

/// Copies plain data, or a Parcel, into nodes that have no parent yet. Enters engines, so hold no lock.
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
