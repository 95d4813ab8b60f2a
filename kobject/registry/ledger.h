#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kobject/registry/node.h"

namespace koine {

/// Hears each commit of a tree, in order and before any observer does. This is where a store joins the registry.
class Ledger {
 public:
  virtual ~Ledger() = default;

  /// Just before `edit` is applied: appends what is to be kept of it, if anything. To throw refuses the transaction.
  virtual void describe(const InTree& lock, const Edit& edit, std::string& draft) = 0;
  /// For each transaction whose draft is not empty. The numbers have no gaps.
  virtual void commit(const InTree& lock, std::uint64_t number, std::string_view draft) = 0;
  /// After that, with no lock held. It may hold up a writer that outruns the store.
  virtual void pace() = 0;
  /// Whether the value at `path` from the root now has data that is not kept.
  [[nodiscard]] virtual bool leaves_out(const InTree& lock, std::span<const Value> path) const = 0;
};

}  // namespace koine
