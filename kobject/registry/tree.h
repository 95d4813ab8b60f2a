#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>

#include "kobject/registry/slot.h"

namespace koine {

class Ledger;
class Sequencer;

/// A pointer to a Slot of the tree, or to a Node that nothing else keeps, is good only while this is held. So between
/// two holders it drops the slots that were unpacked, and folds the small lists and maps that have fallen idle.
class TreeMutex {
 public:
  /// So many of the newest stay as nodes, since they are the likeliest to be used again.
  static constexpr std::size_t spared_nodes = 1024;

  void lock();
  /// For a thread that must not be held up, so it also folds only a few.
  bool try_lock();
  void unlock();

  const Slot& keep_until_unlocked(Slot slot) { return unpacked_.emplace_back(std::move(slot)); }
  void fold_later(std::weak_ptr<Node> node) { recent_.push_back(std::move(node)); }

 private:
  void fold_idle(std::size_t most);
  void fold_oldest(std::deque<std::weak_ptr<Node>>& line);

  std::mutex mutex_;
  std::deque<Slot> unpacked_;
  std::deque<std::weak_ptr<Node>> recent_;
  /// Those that were in use at their turn. A script's collector may let go of one much later.
  std::deque<std::weak_ptr<Node>> in_use_;
};

/// What all the nodes of one registry share, detached ones included.
struct Tree {
  TreeMutex mutex;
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
  std::condition_variable_any precedence_ended;

  /// Takes the lock once no other thread has precedence.
  InTree lock_for_editing();
};

}  // namespace koine
