#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "kobject/activity.h"

namespace koine {

struct Services;
class WorkspaceQueue;

/// Every workspace that has not yet ended. Thread-safe.
class Workspaces {
 public:
  using Pointer = std::shared_ptr<WorkspaceQueue>;

  explicit Workspaces(Services& services) : services_(services) {}

  Pointer make_private();
  /// Makes it at first use. Throws past the limit.
  Pointer named(std::string_view name);
  [[nodiscard]] Pointer find(std::string_view name) const;
  /// Cancels its work and ends it. The name is free at once. Returns whether it existed.
  bool close(std::string_view name);

  /// In the order of their names.
  [[nodiscard]] std::vector<Pointer> all_named() const;
  /// Private ones, and closed ones whose work has not stopped yet, included.
  [[nodiscard]] std::vector<Pointer> all() const;
  [[nodiscard]] std::size_t holding_threads() const;

 private:
  friend class WorkspaceQueue;

  /// Throws past the limit.
  void take_thread();
  /// For a request that runs beside one that waits for a callback. False past the limit.
  bool take_extra_thread();
  void give_back_extra_thread();
  void ended(const Pointer& workspace, bool held_thread);

  Services& services_;
  mutable std::mutex mutex_;
  std::unordered_set<Pointer> all_;
  std::map<std::string, Pointer, std::less<>> named_;
  std::size_t holding_threads_ = 0;
  std::size_t extra_threads_ = 0;
};

}  // namespace koine
