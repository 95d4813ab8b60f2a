#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>

namespace koine {

class Connection;

/// What all connections together leave unread of one kind of notification. The first few KiB of each do not count,
/// so clients that keep up never take the lock. Thread-safe, and never destroyed.
class Backlogs {
 public:
  enum class Excess : std::uint8_t {
    /// The senders keep to `share_of_room`.
    is_held_back,
    closes_the_furthest_behind,
  };

  Backlogs(std::size_t most_bytes, Excess excess) : most_bytes_(most_bytes), excess_(excess) {}

  /// Notes what a connection has left unread. That stands until the next call, or until it has caught up.
  void charge(const std::shared_ptr<Connection>& connection, std::size_t unread);
  /// How far one connection may now fall behind.
  [[nodiscard]] std::size_t share_of_room() const;

 private:
  using Lock = std::lock_guard<std::mutex>;

  struct Account {
    std::size_t bytes = 0;
    bool closed = false;
  };

  void restate(const Lock& lock, Account& account, std::size_t unread);
  void forget(const std::shared_ptr<Connection>& connection);
  void shed(const Lock& lock);

  const std::size_t most_bytes_;
  const Excess excess_;
  std::mutex mutex_;
  std::unordered_map<std::shared_ptr<Connection>, Account> accounts_;
  std::atomic<std::size_t> total_ = 0;
};

/// Ends the connection, whatever it has not read, and logs why.
void drop_client(Connection& connection, std::string_view reason);

}  // namespace koine
