#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "kobject/registry/transaction.h"
#include "store/transient.h"

// Edits of the registry as version 1 of the stored format has them. See docs/state-format.md.
namespace koine::stored {

/// Appends an edit that is about to be applied, unless it changes nothing that is stored.
void put_edit(std::string& out, const InTree& lock, const Edit& edit, const Transient& transient);

struct Snapshot {
  /// The last that it includes.
  std::uint64_t commit = 0;
  /// They fill an empty registry.
  std::string edits{};
};

/// Holds the tree's lock meanwhile.
Snapshot take_snapshot(Node& root, const Transient& transient);
/// A little more than a snapshot would take, found in next to no time.
std::size_t estimate_snapshot(Node& root, const Transient& transient);
/// Whether the value at `path` now has data that a snapshot would leave out as transient.
bool holds_transient(const InTree& lock, Node& root, std::span<const Value> path, const Transient& transient);

void put_commit(std::string& out, std::uint64_t number, std::string_view edits);
/// Visits what calls of `put_commit` wrote.
void each_commit(std::string_view commits, const std::function<void(std::uint64_t, std::string_view edits)>& visit);

// These throw `damage`.
void restore_snapshot(Node& root, std::uint64_t commit, std::string_view edits);
/// As one change to observers.
void replay_commit(Node& root, std::uint64_t number, std::string_view edits);
/// Visits the path of each map's entry and each list that they change.
void each_place(std::string_view edits, const std::function<void(const Path&)>& visit);

/// Removes what a restored registry must not hold: its holes, and what has been made transient since it was stored.
void drop_unstored(Node& root, const Transient& transient);

/// Puts the entries of `data`, a map of the same tree, into a registry that has nothing to store but maps. Throws
/// `Fault::invalid` where it has more.
void fill_empty(Transaction& edits, Node& root, const Node& data, const Transient& transient);

}  // namespace koine::stored
