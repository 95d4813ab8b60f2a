#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "daemon/live/feeds.h"
#include "daemon/live/topics.h"

namespace koine {

struct Services;

/// What every connection observes and subscribes to. Each subscription starts to flow after the reply that names it,
/// and ends with its connection, or if that reply is an error. Thread-safe, and never destroyed.
class Subscriptions {
 public:
  explicit Subscriptions(Services& services);

  /// As `Feeds::restoring`.
  Store::Loading restoring() { return feeds_.restoring(); }

  /// Each gives the result of the method with its name.
  Value observe(Request& request, const Ref& root, const Path& path, std::optional<std::string_view> since);
  Value subscribe(Request& request, const std::string& name);
  bool unsubscribe(const Connection& connection, const std::string& id, Cleanup cleanup = Cleanup::now);

 private:
  struct Client {
    std::shared_ptr<Backlog> changes;
    std::shared_ptr<Backlog> events;
    std::unordered_map<std::string, std::shared_ptr<Subscription>> subscriptions{};
  };

  /// Throws where the connection has gone, or has too many.
  Notifier notifier_for(const Request& request, const std::string& id, bool for_events);
  void adopt(Request& request, const std::string& id, const std::shared_ptr<Subscription>& subscription);
  void end_all(std::int64_t connection);
  std::string next_id();

  Services& services_;
  Feeds feeds_;
  Topics topics_;
  Backlogs changes_;
  Backlogs events_;
  std::atomic<std::uint64_t> made_ = 0;
  std::mutex mutex_;
  std::unordered_map<std::int64_t, Client> clients_;
};

}  // namespace koine
