#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "daemon/session/workspace_owner.h"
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

  /// Each of a guest's is isolated, and gets its process at first use.
  Pointer make_private(const WorkspaceOwner& owner);
  /// Null only for `Naming::if_alive`. Throws past the limit, and for an isolated one that has ended.
  Pointer named(const WorkspaceOwner& owner, std::string_view name, Naming naming);
  /// An isolated one, whose process its first request is to start. Throws where the name is in use.
  Pointer open(const WorkspaceOwner& owner, std::string_view name);
  /// The same with a made-up name, which lasts until `close_made_up_for`.
  Pointer open_for(const WorkspaceOwner& owner, const Caller& connection);
  /// The main token also finds a guest's, by its qualified name.
  [[nodiscard]] Pointer find(const WorkspaceOwner& owner, std::string_view name) const;
  /// Cancels its work and ends it. The name is free at once. Returns whether it existed.
  bool close(const Pointer& workspace);
  /// The same, but the requests that it has now run on.
  bool forget(const Pointer& workspace);
  void close_made_up_for(const Caller& connection);
  /// Counts it among its owner's sandboxes until it ends, or throws where there are `most`. It may wait for one that
  /// is ending.
  void take_seat(const Pointer& workspace, std::size_t most);
  void give_back_seat(const Pointer& workspace);
  [[nodiscard]] static bool is_made_up(std::string_view name);
  /// The instance of the daemon that made it up, or nothing for any other name.
  [[nodiscard]] static std::string_view maker_of(std::string_view name);

  /// In the order of their names. Those of the guests follow the main token's own.
  [[nodiscard]] std::vector<Pointer> all_named(const WorkspaceOwner& owner) const;
  /// Private ones, and closed ones whose work has not stopped yet, included.
  [[nodiscard]] std::vector<Pointer> all() const;
  /// Whether any that has not ended is isolated.
  [[nodiscard]] bool has_isolated() const;
  /// The isolated ones whose process runs or is about to.
  [[nodiscard]] std::size_t processes() const;
  [[nodiscard]] std::size_t holding_threads() const;

 private:
  friend class WorkspaceQueue;

  using Lock = std::lock_guard<std::mutex>;
  using Names = std::map<std::string, Pointer, std::less<>>;

  Pointer make(const Lock& lock, const WorkspaceOwner& owner, std::string name, bool is_isolated);
  Pointer add(const Lock& lock, const WorkspaceOwner& owner, std::string_view name, bool is_isolated);
  [[nodiscard]] Pointer look_up(const Lock& lock, const WorkspaceOwner& owner, std::string_view name) const;
  /// False where the name is another's by now.
  bool free_name(const Lock& lock, const Pointer& workspace);
  /// False where this daemon alone has `most`.
  bool take_own_seat(const Pointer& workspace, std::size_t most);
  /// Throws past the limit.
  void take_thread();
  /// For a request that runs beside one that waits for a callback. False past the limit.
  bool take_extra_thread();
  void give_back_extra_thread();
  void ended(const Pointer& workspace, bool held_thread);

  Services& services_;
  mutable std::mutex mutex_;
  std::unordered_set<Pointer> all_;
  std::unordered_set<Pointer> isolated_;
  std::map<WorkspaceOwner, Names> named_;
  /// Each with its seat in the cluster.
  std::unordered_map<Pointer, std::shared_ptr<void>> seated_;
  /// By the id of the connection.
  std::map<std::int64_t, std::vector<Pointer>> made_up_;
  std::uint64_t names_made_up_ = 0;
  std::size_t holding_threads_ = 0;
  std::size_t extra_threads_ = 0;
};

}  // namespace koine
