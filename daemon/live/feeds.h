#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "daemon/live/feed.h"
#include "store/store.h"

namespace koine {

struct Services;

/// Gives all the observers of one registry path the same feed, and keeps that for a while after the last has gone, so
/// that they can resume. Thread-safe, and never destroyed.
class Feeds {
 public:
  explicit Feeds(Services& services);

  /// For `Store::load`: brings back the feeds of earlier runs, with the changes that their clients may have missed.
  Store::Loading restoring();

  /// May enter engines, and throws where the path cannot be observed. Each call needs its `release`.
  std::shared_ptr<Feed> acquire(const Ref& root, const Path& path);
  /// Never waits. Returns whether the caller must now stop the feed, to take its hooks off.
  [[nodiscard]] bool release(const std::shared_ptr<Feed>& feed);

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Shared {
    std::shared_ptr<Feed> feed;
    Value path;
    std::size_t users = 1;
    /// Valid while it has no user.
    std::list<const Feed*>::iterator place_in_idle{};
  };

  std::shared_ptr<Feed> make(std::optional<std::string> seal);
  void restore(const Path& path, std::uint64_t commit);
  std::shared_ptr<Feed> share(const Lock& lock, std::shared_ptr<Feed> feed, const Value& path);
  std::shared_ptr<Feed> join(const Lock& lock, const Value& path);
  std::shared_ptr<Feed> forget(const Lock& lock, const Feed& feed);
  void retire_if_idle(const Lock& lock, const Feed& feed);

  Services& services_;
  History history_;
  StoredCursors stored_;
  std::atomic<std::uint64_t> made_ = 0;

  std::mutex mutex_;
  std::unordered_map<const Feed*, Shared> shared_;
  std::unordered_map<Value, const Feed*, ValueHash> by_path_;
  /// The longest idle first.
  std::list<const Feed*> idle_;
};

}  // namespace koine
