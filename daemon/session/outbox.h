#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string_view>

#include "daemon/session/link.h"

namespace koine {

/// Keeps a link's backlog in memory near a limit. Requests that were running when it filled still have to answer, so
/// their messages wait in a temporary file, in order. Thread-safe.
class Outbox {
 public:
  Outbox(std::shared_ptr<Link> link, std::size_t most_in_memory)
      : most_in_memory_(most_in_memory), link_(std::move(link)) {}
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;
  ~Outbox();

  void send(std::string_view message, Flush flush);
  /// The link's backlog has shrunk.
  void refill();
  /// Closes the link once it has all the messages.
  void close();
  /// The client has hung up, so the link is let go and later messages are dropped.
  void discard();
  [[nodiscard]] std::size_t bytes_in_file() const { return bytes_; }

 private:
  void empty();
  void give_up();

  const std::size_t most_in_memory_;
  std::mutex mutex_;
  std::shared_ptr<Link> link_;
  int file_ = -1;
  std::list<std::size_t> lengths_;
  off_t first_ = 0;
  std::atomic<std::size_t> bytes_ = 0;
  bool closing_ = false;
};

}  // namespace koine
