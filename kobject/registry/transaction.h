#pragma once

#include <string>
#include <vector>

#include "kobject/copier.h"
#include "kobject/registry/former.h"
#include "kobject/registry/watch.h"

namespace koine {

/// Edits that happen together or not at all. It holds the tree's lock, and takes its edits back unless committed.
class Transaction {
 public:
  explicit Transaction(Tree& tree) : Transaction(tree, tree.lock_for_editing(), copy_limits()) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  virtual ~Transaction();

  [[nodiscard]] const InTree& lock() const { return lock_; }
  /// The writer's, which may be another daemon.
  [[nodiscard]] const CopyLimits& limits() const { return limits_; }

  // Keys are the nodes' own: see `Node::own_key`.

  /// On a list, the index one past the end appends.
  void put(Node& node, const Value& key, Slot slot);
  /// Whether it was there.
  bool erase(Node& node, const Value& key);
  /// Expects a range inside the list.
  void splice(Node& list, std::int64_t start, std::size_t count, std::vector<Slot> slots);

  /// Lets go of the lock and tells the watchers. Where some want a warning and have not been `warned`, it takes
  /// the edits back instead, warns them and returns false, and the edits must be made anew.
  bool commit(bool warned);

  /// Takes the edits back, and does only what `commit` does before it makes them final: it may throw, or warn.
  void rehearse();

  /// What is left to do for one watcher, with no lock held.
  struct Telling {
    std::shared_ptr<Watcher> watcher;
    std::function<void()> call;
    /// As `Watcher::is_quick`.
    bool is_quick;
  };

 protected:
  Transaction(Tree& tree, InTree lock, const CopyLimits& limits)
      : tree_(tree), limits_(limits), lock_(std::move(lock)) {}

  /// Every edit comes here, to be checked and made.
  virtual void apply(Edit edit);
  void check(const Edit& edit) const;
  void make(Edit edit);
  /// For edits that together change nothing but the order of keys.
  void make_unheard(Edit edit);
  /// Those made so far. Their `spare` is what came out.
  [[nodiscard]] const std::vector<Edit>& made() const { return edits_; }
  /// As `commit`, but nothing refuses it and the caller does the telling. Unless `warned`, that begins with the
  /// warning.
  std::vector<Telling> commit_untold(bool warned);

 private:
  struct Audience {
    std::shared_ptr<Watcher> watcher;
    std::vector<Hit> hits;
  };

  void check_size() const;
  void rewind();
  void seal();
  void unlock();
  std::vector<Audience> gather_audiences();
  void merge(std::vector<Audience>& audiences);

  Tree& tree_;
  const CopyLimits& limits_;
  // Declared before the lock, so that what came out of the tree is dropped after it is let go.
  std::vector<Edit> edits_;
  std::vector<Hit> hits_;
  Recorder recorder_;
  InTree lock_;
  const std::size_t bytes_before_ = tree_.bytes.load(std::memory_order_relaxed);
  /// What the tree's ledger has made of the edits.
  std::string draft_;
};

/// Runs `body` with a Transaction and commits it. The body may run twice.
template <class Body>
void transact(Tree& tree, const Body& body) {
  for (bool warned = false;; warned = true) {
    Transaction edits(tree);
    body(edits);
    if (edits.commit(warned)) return;
  }
}

}  // namespace koine
