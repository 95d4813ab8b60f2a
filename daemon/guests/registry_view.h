#pragma once

#include <memory>
#include <unordered_set>

#include "daemon/guests/guest_access.h"
#include "kobject/observe/distant.h"
#include "kobject/revision.h"

namespace koine {

/// A list or map of the registry, as a sandbox has it. Each use is checked against the place where the node stands
/// then, or last stood. It takes in only plain data, and gives out only that, other views, and functions to call.
class RegistryView final : public GuestObject, public Distant, public DistantList {
 public:
  /// For the ViewTable alone.
  RegistryView(std::shared_ptr<GuestAccess> access, std::shared_ptr<Node> node, const Standing& standing);
  ~RegistryView() override;

  std::optional<Value> get(const Value& key, Access access, Pass pass) override;
  bool has(const Value& key, Access access) override;
  std::vector<Value> keys() override;
  std::size_t size() override;
  Value contents() override;
  Value portion(std::int64_t start, std::int64_t count) override;
  Value pass(Pass mode) override;
  std::optional<Value> operate(const Operation& operation) override;
  std::string display() override;
  Ref iterate() override;

  // In registry_view_edits.cpp.
  void set(const Value& key, const Value& value, Access access) override;
  bool remove(const Value& key, Access access) override;
  std::vector<Value> splice(std::int64_t start, std::int64_t count, std::span<const Value> items) override;
  std::size_t insert(std::int64_t start, std::span<const Value> items) override;
  bool splice_if(const ListEdit& edit) override;
  bool edit_if(std::span<const KeyEdit> edits) override;
  void announce(const std::string& key, bool has_changed) override;
  void depend(const std::string& key, const std::vector<Path>& paths) override;

  // In registry_view_watch.cpp.
  Following follow(const Path& path, bool prior, Observation::Observer observer) override;

  /// The function at `key`, with this node as its receiver. Throws unless the sandbox may call it now.
  std::pair<Slot, Ref> callee(const Value& key);

  [[nodiscard]] bool shows(const InTree&, const Node& node) const { return node_.get() == &node; }
  /// If the node has left the registry, takes its size from `room`, or lets go of it.
  void keep_if_detached_fits(std::size_t& room);

 private:
  class Relay;

  struct Seen {
    std::shared_ptr<Node> node;
    Standing standing;
  };
  /// What becomes of a script's object that the sandbox may not call.
  enum class Others : std::uint8_t { are_refused, are_null };

  [[nodiscard]] InTree lock() const { return InTree(tree_->mutex); }
  Seen look(const InTree& lock);
  /// The node, where the sandbox may read it whole, or write it whole.
  Seen readable();
  Seen writable();
  /// The node, and what `key` means in it, where the sandbox may write there.
  std::pair<std::shared_ptr<Node>, Value> writable_at(const Value& key, Access access);
  /// Empty where nothing is there. Throws where the sandbox has no business there.
  std::optional<std::pair<Value, const Slot*>> find(const InTree& lock, const Seen& seen, const Value& key,
                                                    Access access) const;

  /// A value that stands at `key` of the node, or stood there, as it goes into the sandbox.
  Value entering(const InTree& lock, const Seen& seen, const Value& key, const Value& stored, Others others);
  /// The same for one level of the node, of which a list's first item has the index `first`.
  Value entering_level(const Seen& seen, const Value& level, std::size_t first, Others others);
  Value copy(const InTree& lock, const Seen& seen);
  /// What the registry would have in place of a value that the sandbox was given.
  Value as_stored(const Value& given);

  [[noreturn]] static void deny(const InTree& lock, const char* action, Node& node, std::span<const Value> more = {});

  const std::shared_ptr<Tree> tree_;
  const Node* const address_;
  // These are guarded by the tree's lock.
  /// Null once it was let go.
  std::shared_ptr<Node> node_;
  Standing standing_;
  std::unordered_set<std::shared_ptr<const Watch>> watches_;
};

}  // namespace koine
