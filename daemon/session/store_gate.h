#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "daemon/session/outbox.h"
#include "store/durability.h"

namespace koine {

/// Holds one connection's messages back, in order, until the writes that came before each are stored. Thread-safe.
class StoreGate {
 public:
  struct Message {
    std::string text;
    Flush flush = Flush::now;
    /// What a reply becomes where those writes cannot be stored. Any other message waits until they can.
    std::function<std::string(const Error&)> instead{};
    /// Runs once it has been replaced so, with no lock held.
    std::function<void()> withdrawn{};
  };

  StoreGate(Durability& durability, Outbox& outbox) : durability_(durability), outbox_(outbox) {}

  /// Whether a message may go straight to the outbox, as it always may where nothing is stored.
  [[nodiscard]] bool is_open() const { return bytes_ == 0 && durability_.has_stored_all(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// Each passes on what need not wait. If more is left, `again` is called once there is news, and must call `resume`.
  void add(Message message, const std::function<void()>& again);
  void resume(const std::function<void()>& again);
  /// Closes the outbox once it has all the messages, or all that it can have for now.
  void close();
  /// The client has hung up.
  void discard();

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Held {
    Durability::Mark mark;
    Message message;
  };

  void pass_on(Lock lock, const std::function<void()>& again);
  void pass_stored(const Lock& lock);
  std::vector<std::function<void()>> fail_replies(const Lock& lock, const Error& failure);
  void close_if_done(const Lock& lock);

  Durability& durability_;
  Outbox& outbox_;
  std::mutex mutex_;
  std::list<Held> held_;
  /// Falls only once a message is in the outbox, so that none overtakes it.
  std::atomic<std::size_t> bytes_ = 0;
  std::size_t replies_ = 0;
  bool awaits_news_ = false;
  bool closing_ = false;
};

}  // namespace koine
