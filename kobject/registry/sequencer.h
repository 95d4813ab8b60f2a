#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kobject/registry/patch.h"

namespace koine {

/// What a writer asks for, in terms that hold whatever other writes come before it.
struct Write {
  /// The numbers are part of a cluster's stored format.
  enum class Verb : std::uint8_t {
    /// The one slot goes to `path`, as by `place`.
    put = 1,
    /// What is at `path` goes.
    erase = 2,
    /// As `KObject::splice`.
    splice = 3,
    /// Each slot goes to the key that `path` has at its index.
    edit = 4,
    /// `steps` apply to the document at `path`.
    patch = 5,
    /// An empty map goes to the one key in `path`, unless something is there.
    make_map = 6,
    /// The entries of the one slot go into a registry that has no data.
    fill = 7,
  };

  Verb verb = Verb::put;
  /// Where `path` starts.
  std::shared_ptr<Node> node{};
  Path path{};
  /// Of the last step.
  Access access = Access::either;
  std::int64_t start = 0;
  std::int64_t count = 0;
  std::vector<Slot> slots{};
  /// Each slot `first` is to be what now stands at the index `second`, or at the key that `path` has there.
  std::vector<std::pair<std::size_t, std::size_t>> moves{};
  std::vector<PatchOp> steps{};

  /// Where it is given, the write happens only while the keys in `path`, or the first `checked` items of a list, stay
  /// as they were when this held.
  std::function<bool(const InTree&)> condition{};
  std::size_t checked = 0;
  bool allows_appends = true;
  /// The sequencer's note of them.
  std::string digest{};
};

struct Written {
  /// The condition held, and what was to be erased was there.
  bool happened = true;
  /// Of a splice: what came out, and the length that it left.
  std::vector<Slot> taken{};
  std::size_t length = 0;
};

/// Makes the writes to a tree that is one replica among several, in the order that all of them follow.
class Sequencer {
 public:
  virtual ~Sequencer() = default;

  /// Returns once the tree shows it and its observers have been told. It waits, so hold no lock.
  virtual Written write(Write write) = 0;
  /// As `KObject::take_precedence`, over every replica. Null for a node that only this one has.
  virtual std::shared_ptr<void> take_precedence(Node& node, std::chrono::nanoseconds longest) = 0;
  /// As `Ledger::leaves_out`.
  [[nodiscard]] virtual bool leaves_out(const InTree& lock, std::span<const Value> path) const = 0;
};

}  // namespace koine
