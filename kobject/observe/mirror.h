#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "kobject/observe/observation.h"

namespace koine {

/// A step of a JSON Patch. It adds where `old` is empty, removes where `value` is, and otherwise replaces.
/// The values are copies, as `Pass::wire` makes them.
struct PatchStep {
  /// From the mirrored value: strings, and the indices of lists.
  Path path{};
  std::optional<Value> old{};
  std::optional<Value> value{};
};

struct Revision {
  /// Counts from 1, with no gaps.
  std::uint64_t number = 0;
  std::vector<PatchStep> steps{};
  /// The path now leads into a script's object, which is hooked.
  bool hooked = false;
  /// Its steps would have cost too much and are not all there, so a copy needs a new snapshot.
  bool skipped = false;
  /// The store's commit that it belongs to. Empty with no store, and where not all of the value is now stored.
  std::optional<std::uint64_t> commit{};
};

/// Turns the changes at a path into the patches that keep a JSON copy of it equal, in one order whatever threads
/// write. Inside the registry they are exact; through a script's object each replaces the whole value.
/// It keeps itself alive until `cancel`. Thread-safe; its methods may enter engines, so hold no lock.
class Mirror final : public Watcher, public std::enable_shared_from_this<Mirror> {
 public:
  /// Called for one revision at a time, before its write returns. It must not enter an engine, wait or write.
  using Sink = std::function<void(const Revision&)>;

  struct Snapshot {
    Value value;
    /// The last revision that it includes.
    std::uint64_t revision;
    /// It was read from a script's object.
    bool hooked;
    /// As in a Revision.
    std::optional<std::uint64_t> commit{};
  };

  /// Throws where the last object on the path cannot be hooked.
  static std::shared_ptr<Mirror> start(const Ref& root, Path path, Sink sink);
  /// For `start` alone.
  explicit Mirror(Sink sink) : Watcher({.snapshots = true}), sink_(std::move(sink)) {}

  Snapshot snapshot();
  [[nodiscard]] bool hooked();
  void cancel();

  std::function<void()> note(const InTree& lock, std::vector<Hit> hits) override;
  [[nodiscard]] bool is_quick(const InTree&) const override { return is_quick_; }

 private:
  /// The part of the path that lies outside the registry. Each time that the path crosses anew, it is another one.
  struct Crossing {
    Value object;
    Path rest;
  };
  using CrossingRef = std::shared_ptr<const Crossing>;

  struct Pending {
    Revision revision{};
    /// Where the value of the last step is still to be read from.
    CrossingRef source{};
    bool ready = false;
  };

  static CrossingRef crossing_of(const Reach& found);
  static Value read(const Crossing& crossing);
  void follow(const CrossingRef& crossing, bool lenient);
  void reread(const CrossingRef& crossing);
  std::shared_ptr<Pending> enqueue(const std::lock_guard<std::mutex>& lock, std::vector<PatchStep> steps);
  void complete(const std::shared_ptr<Pending>& pending, bool follows);
  void attempt(Pending& pending, bool follows, bool is_last);
  void publish();

  const Sink sink_;
  /// Guarded by the tree's lock.
  bool is_quick_ = false;

  /// Taken after the tree's lock and after `publishing_`.
  std::mutex mutex_;
  std::shared_ptr<const Watch> watch_;
  CrossingRef crossing_;
  std::shared_ptr<Observation> observation_;
  std::deque<std::shared_ptr<Pending>> queue_;
  std::uint64_t revisions_ = 0;
  bool cancelled_ = false;

  std::mutex publishing_;
  /// What was last published from a script's object, and so the next `old`.
  Value last_read_;
};

}  // namespace koine
