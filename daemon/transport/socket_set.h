#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace koine {

class SocketLink;

/// The links that one thread reads. They stay in an epoll set, where Asio would arm each again after every message.
/// Thread-safe, and never destroyed. It calls no link, so any link's lock may be held.
class SocketSet {
 public:
  using Links = std::vector<std::shared_ptr<SocketLink>>;

  SocketSet();

  /// It can be read while any link can.
  [[nodiscard]] int descriptor() const { return poller_; }

  /// False where the kernel has no room.
  [[nodiscard]] bool add(int socket, std::shared_ptr<SocketLink> link);
  /// The caller holds the link too.
  void remove(int socket);

  /// Replaces `ready` with some that have input, or have hung up. One may have left since.
  void find_ready(Links& ready, std::chrono::milliseconds patience);
  [[nodiscard]] Links all() const;
  [[nodiscard]] std::size_t size() const;

 private:
  const int poller_;
  mutable std::mutex mutex_;
  std::unordered_map<int, std::shared_ptr<SocketLink>> links_;
};

}  // namespace koine
