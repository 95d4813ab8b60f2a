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
#include "protocol/method_spec.h"

namespace koine {

struct Services;
class WorkspaceQueue;

/// Every workspace that has not yet ended. Thread-safe.
class Workspaces {
 public:
  using Pointer = std::shared_ptr<WorkspaceQueue>;

  explicit Workspaces(Services& services) : services_(services) {}

  Pointer make_private();
  /// Null only for `Naming::if_alive`. Throws past the limit, and for an isolated one that has ended.
  Pointer named(std::string_view name, Naming naming);
  /// An isolated one, whose process its first request is to start. Throws where the name is in use.
  Pointer open(std::string_view name);
  /// The same with a made-up name, which lasts until `close_made_up_for`.
  Pointer open_for(const Caller& owner);
  [[nodiscard]] Pointer find(std::string_view name) const;
  /// Cancels its work and ends it. The name is free at once. Returns whether it existed.
  bool close(std::string_view name) { return close(find(name)); }
  bool close(const Pointer& workspace);
  void close_made_up_for(const Caller& owner);
  [[nodiscard]] static bool is_made_up(std::string_view name);

  /// In the order of their names.
  [[nodiscard]] std::vector<Pointer> all_named() const;
  /// Private ones, and closed ones whose work has not stopped yet, included.
  [[nodiscard]] std::vector<Pointer> all() const;
  /// Whether any that has not ended is isolated.
  [[nodiscard]] bool has_isolated() const;
  [[nodiscard]] std::size_t holding_threads() const;

 private:
  friend class WorkspaceQueue;

  using Lock = std::lock_guard<std::mutex>;

  Pointer add(const Lock& lock, std::string_view name, bool is_isolated);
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
  /// By the id of the connection.
  std::map<std::int64_t, std::vector<Pointer>> made_up_;
  std::uint64_t names_made_up_ = 0;
  std::size_t holding_threads_ = 0;
  std::size_t extra_threads_ = 0;
};

}  // namespace koine
