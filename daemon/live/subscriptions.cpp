#include "daemon/live/subscriptions.h"

#include "daemon/live/change_subscription.h"
#include "daemon/live/follow_up.h"
#include "daemon/session/connection.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"
#include "kobject/observe/unfinished.h"

namespace koine {
namespace {

/// What all connections together may leave unread, as multiples of what one may.
constexpr std::size_t common_changes = 2;
constexpr std::size_t common_events = 4;

}  // namespace

Subscriptions::Subscriptions(Services& services)
    : services_(services),
      feeds_(services),
      topics_(services.commons.events, services.settings.limits.unsent_bytes),
      changes_(common_changes * services.settings.limits.unsent_bytes, Backlogs::Excess::is_held_back),
      events_(common_events * services.settings.limits.unsent_bytes, Backlogs::Excess::closes_the_furthest_behind) {
  take_unfinished_work(std::bind_front(follow_up_write, std::ref(services.host.jobs())));
}

Value Subscriptions::observe(Request& request, const Ref& root, const Path& path,
                             std::optional<std::string_view> since) {
  const std::string id = next_id();
  const auto subscription =
      std::make_shared<ChangeSubscription>(services_, feeds_, notifier_for(request, id, false), root, path);
  std::vector<Entry> result;
  try {
    result = subscription->begin(since);
  } catch (...) {
    subscription->end(Cleanup::now);
    throw;
  }
  adopt(request, id, subscription);
  result.emplace(result.begin(), "subscription", id);
  return Value::map(std::move(result));
}

Value Subscriptions::subscribe(Request& request, const std::string& name) {
  const std::string id = next_id();
  adopt(request, id, topics_.subscribe(name, notifier_for(request, id, true)));
  return Value::map({{"subscription", id}});
}

bool Subscriptions::unsubscribe(const Connection& connection, const std::string& id, Cleanup cleanup) {
  std::unique_lock lock(mutex_);
  const auto client = clients_.find(connection.caller()->id);
  if (client == clients_.end()) return false;
  const auto ended = client->second.subscriptions.extract(id);
  lock.unlock();
  if (ended) ended.mapped()->end(cleanup);
  return !ended.empty();
}

std::string Subscriptions::next_id() {
  // A client of one node may hold subscriptions of several.
  return (services_.cluster != nullptr ? services_.instance + "-s" : "s") + std::to_string(++made_);
}

Notifier Subscriptions::notifier_for(const Request& request, const std::string& id, bool for_events) {
  const std::int64_t connection = request.connection().caller()->id;
  const std::size_t limit = services_.settings.limits.handles;
  std::unique_lock lock(mutex_);
  const auto [entry, is_first] = clients_.try_emplace(connection);
  Client& client = entry->second;
  if (is_first) client = {.changes = std::make_shared<Backlog>(changes_), .events = std::make_shared<Backlog>(events_)};
  if (client.subscriptions.size() >= limit) {
    throw Error::past_limit("number of this connection's subscriptions", limit, "max-handles");
  }
  auto backlog = for_events ? client.events : client.changes;
  lock.unlock();
  if (is_first) request.connection().on_hang_up([this, connection] { end_all(connection); });
  return {request, for_events ? "event" : "changed", id, std::move(backlog)};
}

void Subscriptions::adopt(Request& request, const std::string& id, const std::shared_ptr<Subscription>& subscription) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto client = clients_.find(request.connection().caller()->id); client != clients_.end()) {
      client->second.subscriptions.emplace(id, subscription);
      return RequestActivity::current()->reply().afterwards(
          [this, id, subscription, to = request.connection().shared_from_this()](bool ok) {
            if (ok) return subscription->open();
            unsubscribe(*to, id, Cleanup::later);
          });
    }
  }
  subscription->end(Cleanup::now);
}

void Subscriptions::end_all(std::int64_t connection) {
  std::unique_lock lock(mutex_);
  const auto client = clients_.extract(connection);
  lock.unlock();
  if (!client) return;
  for (const auto& [id, subscription] : client.mapped().subscriptions) subscription->end(Cleanup::later);
}

}  // namespace koine
