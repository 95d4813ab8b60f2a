#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "kobject/registry/node.h"

namespace koine {

enum class ChangeKind : std::uint8_t { set, insert, remove };

class Journal;
struct Watch;

/// What one edit did to one watch.
struct Hit {
  std::shared_ptr<const Watch> watch;
  /// From the watch's node: its own path, or a longer one for an edit further down.
  Path keys{};
  ChangeKind kind = ChangeKind::set;
  Reach old{};
  Reach now{};
  /// It stands for a snapshot that was not taken, and has no keys or values.
  bool skipped = false;
};

/// Hears the edits of a tree.
class Watcher {
 public:
  struct Needs {
    /// It keeps a JSON copy: the slots of its hits hold snapshots, and no hit points inside a tagged map.
    /// Otherwise it runs scripts: its hits are live, and those of a patch come as one.
    bool snapshots = false;
    /// `warn` is called before each write.
    bool warning = false;
  };

  explicit Watcher(Needs needs);
  virtual ~Watcher() = default;

  [[nodiscard]] const Needs& needs() const { return needs_; }
  /// Lower for those that are told first: the ones that run no script, and then the oldest.
  [[nodiscard]] std::pair<bool, std::uint64_t> rank() const { return {!needs_.snapshots, birth_}; }
  /// Stands for the workspace that made it, which may have gone.
  [[nodiscard]] const void* workspace() const { return workspace_; }

  /// What a write is about to do, with no lock held.
  virtual void warn(const std::vector<Hit>& /*hits*/) {}
  /// Called in the order of the writes. Gives what the writer is to run once it has let go of the lock.
  virtual std::function<void()> note(const InTree& lock, std::vector<Hit> hits) = 0;
  /// Whether what `note` has just given neither waits nor enters an engine.
  [[nodiscard]] virtual bool is_quick(const InTree& /*lock*/) const { return false; }

 private:
  Needs needs_;
  std::uint64_t birth_;
  const void* workspace_;
};

/// A watcher's interest in whatever stands at a path, at any depth. It keeps its node and its watcher
/// alive from `start_watch` until `end_watch`.
struct Watch {
  std::shared_ptr<Node> node;
  Path path;
  std::shared_ptr<Watcher> watcher;
  /// For the watcher's own use: the keys that lead to `node`, or none where the watch only serves a dependent key.
  std::optional<Path> lead = Path{};
  /// When its snapshots of large tagged maps will have been paid for. Guarded by the tree's lock.
  mutable std::chrono::steady_clock::time_point rested_at{};
};

void start_watch(const InTree& lock, const std::shared_ptr<const Watch>& watch);
void end_watch(const InTree& lock, const std::shared_ptr<const Watch>& watch);

/// The watches that start at one node, by the steps of their paths, so that an edit visits only those it concerns.
/// A string of digits and its integer share a branch.
class WatchTrie {
 public:
  using Watches = std::unordered_set<std::shared_ptr<const Watch>>;
  using Visitor = std::function<void(const std::shared_ptr<const Watch>&)>;

  void add(std::span<const Value> path, const std::shared_ptr<const Watch>& watch);
  void remove(std::span<const Value> path, const std::shared_ptr<const Watch>& watch);
  [[nodiscard]] bool empty() const { return here_.empty() && named_.empty() && indexed_.empty() && journal.expired(); }

  /// Those whose paths end here.
  [[nodiscard]] const Watches& here() const { return here_; }
  [[nodiscard]] const WatchTrie* branch(const Value& key) const;
  /// Visits those that end here or further on.
  void each(const Visitor& visit) const;
  /// Visits those whose next step is an index from `first` up to, but not including, `last`.
  void each_between(std::int64_t first, std::int64_t last, const Visitor& visit) const;

  /// In the trie of a node itself: what keeps that node's edits for `copy_lazily`.
  std::weak_ptr<Journal> journal;

 private:
  Watches here_;
  std::unordered_map<Value, std::unique_ptr<WatchTrie>, ValueHash> named_;
  std::map<std::int64_t, std::unique_ptr<WatchTrie>> indexed_;
};

}  // namespace koine
