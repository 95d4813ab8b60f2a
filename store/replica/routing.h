#pragma once

#include <vector>

#include "kobject/registry/sequencer.h"
#include "store/replica/common_nodes.h"

namespace koine {

struct Routing {
  /// It touches nothing common.
  bool is_local = false;
  /// Otherwise this map, if any, must become common first.
  Node* scaffold = nullptr;
  /// As `Replica::Plan::touched`.
  std::vector<std::uint64_t> touched{};
};

/// Decides whether `write` goes through the log, and if so flags its local parts. Throws for a patch that cannot.
Routing route_write(const InTree& lock, const CommonNodes& nodes, Write& write);

}  // namespace koine
