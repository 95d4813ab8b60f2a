#include "daemon/live/backlogs.h"

#include <algorithm>

#include "daemon/session/connection.h"
#include "kobject/log.h"

namespace koine {
namespace {

constexpr std::size_t uncounted_bytes = std::size_t{32} << 10U;
/// One connection may take this part of the room that is left, so there is always some for the next.
constexpr std::size_t shares = 8;

}  // namespace

void Backlogs::charge(const std::shared_ptr<Connection>& connection, std::size_t unread) {
  if (unread <= uncounted_bytes) return;
  const Lock lock(mutex_);
  if (!accounts_.contains(connection) &&
      !connection->when_drained(uncounted_bytes, [this, connection] { forget(connection); })) {
    return;
  }
  restate(lock, accounts_[connection], unread);
  if (excess_ == Excess::closes_the_furthest_behind) shed(lock);
}

std::size_t Backlogs::share_of_room() const {
  return uncounted_bytes + ((most_bytes_ - std::min(total_.load(std::memory_order_relaxed), most_bytes_)) / shares);
}

void Backlogs::restate(const Lock&, Account& account, std::size_t unread) {
  const std::size_t bytes = account.closed ? 0 : unread - std::min(unread, uncounted_bytes);
  total_ += bytes - std::exchange(account.bytes, bytes);
}

void Backlogs::forget(const std::shared_ptr<Connection>& connection) {
  const Lock lock(mutex_);
  total_ -= accounts_.extract(connection).mapped().bytes;
}

void Backlogs::shed(const Lock& lock) {
  while (total_ > most_bytes_) {
    auto& [connection, account] =
        *std::ranges::max_element(accounts_, {}, [](const auto& entry) { return entry.second.bytes; });
    // It may have read a part since it was charged.
    const std::size_t unsent = connection->unsent();
    account.closed = unsent >= account.bytes + uncounted_bytes;
    restate(lock, account, unsent);
    if (!account.closed) continue;
    drop_client(
        *connection,
        Error::past_limit("backlog of all clients' events", most_bytes_, "max-unsent-bytes, four times").what());
  }
}

void drop_client(Connection& connection, std::string_view reason) {
  log(LogLevel::warn, "connection " + std::to_string(connection.caller()->id) + " is closed: " + std::string(reason));
  connection.drop();
}

}  // namespace koine
