#pragma once

#include <string>

#include "kobject/copier.h"
#include "kobject/registry/sequencer.h"
#include "store/encoding.h"

// Data and writes as version 1 of a cluster's format has them. docs/cluster-state.md is the promise that this keeps.
namespace koine::stored {

enum class Ids : bool { left_out, included };

/// What every replica has of it. A local slot is a hole by itself, null in a list, and nothing in a map.
void put_common(std::string& out, const InTree& lock, const Slot& slot, Ids ids = Ids::left_out);
Slot read_common(Decoder& in, const std::shared_ptr<Tree>& tree, Ids ids = Ids::left_out);

/// With this daemon's limits, since every replica must judge it by the same.
void put_write(std::string& out, const InTree& lock, const Write& write);

struct ReadWrite {
  /// It has no node.
  Write write{};
  std::uint64_t node_id = 0;
  CopyLimits limits{};
  /// On the writer's replica, its values hold scripts' objects.
  bool has_objects = false;
};
ReadWrite read_write(Decoder& in, const std::shared_ptr<Tree>& tree);

/// Of what the condition of `write` is about, as it now stands. It is the same on every replica.
std::string digest_of_condition(const InTree& lock, const Write& write);

}  // namespace koine::stored
