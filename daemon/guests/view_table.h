#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "daemon/guests/standing.h"
#include "kobject/registry/slot.h"

namespace koine {

class GuestAccess;
class RegistryView;

/// The views that one sandbox has, one for each list or map. Views keep alive what has left the registry, which no
/// limit of the registry's then covers, so past a limit the oldest of those lose their contents. Thread-safe.
class ViewTable {
 public:
  explicit ViewTable(GuestAccess& access) : access_(access) {}

  Ref root();
  /// `standing` is that of the place where the node was found.
  Ref of(const InTree& lock, Node& node, const Standing& standing);
  /// For a view's destructor.
  void forget(const Node* node);

  /// Sees to that limit, if enough may have changed. Hold no lock.
  void note_growth(std::size_t bytes = 0);

 private:
  struct Known {
    std::weak_ptr<RegistryView> view;
    std::uint64_t serial = 0;
  };

  void sweep();

  GuestAccess& access_;
  /// Taken after the tree's lock.
  std::mutex mutex_;
  std::unordered_map<const Node*, Known> known_;
  std::uint64_t serials_ = 0;
  /// Since the last sweep.
  std::size_t views_made_ = 0;
  std::size_t bytes_written_ = 0;
  std::size_t views_at_sweep_ = 0;
};

}  // namespace koine
