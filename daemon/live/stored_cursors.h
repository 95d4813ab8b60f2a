#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kobject/path.h"

namespace koine {

class Store;

/// What lets a cursor outlive the daemon's run. Such a cursor ends by naming a commit of the store's, and the store
/// remembers which paths were observed, so that loading it tells their changes once more. Thread-safe.
class StoredCursors {
 public:
  StoredCursors(Store& store, std::string instance) : store_(store), instance_(std::move(instance)) {}

  /// The paths that earlier runs observed. Each is kept until `forget`.
  std::vector<Path> recall();
  /// The store is loaded, up to that commit. Until this is called nothing new is kept.
  void begin_run(std::uint64_t last_commit);

  /// What the cursors of `path` end with, so that they fit no other. Empty where a step is an object.
  [[nodiscard]] static std::optional<std::string> seal_of(const Path& path);
  void keep(const Path& path);
  void forget(const Path& path);

  /// The commit that a cursor of an earlier run names, if it has that seal and the store still has that very commit.
  [[nodiscard]] std::optional<std::uint64_t> commit_in(std::string_view cursor, std::string_view seal) const;
  /// In a cluster: the commit that a cursor of any node names, if it has that seal.
  [[nodiscard]] std::optional<std::uint64_t> shared_commit_in(std::string_view cursor, std::string_view seal) const;
  [[nodiscard]] Store& store() const { return store_; }

 private:
  Store& store_;
  const std::string instance_;
  /// The last commit that survived each earlier run. It is fixed before the first client comes.
  std::map<std::string, std::uint64_t, std::less<>> ends_;

  std::mutex mutex_;
  std::set<std::string> kept_;
  bool has_begun_ = false;
  bool is_run_kept_ = false;
};

}  // namespace koine
