#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "daemon/transport/io.h"

namespace koine {

/// Whatever carries output to one client. These run on the loop's thread.
class Carrier {
 public:
  /// The size of a reply that is still being made.
  static constexpr std::size_t unknown = -1;

  virtual ~Carrier() = default;
  /// The daemon is about to exit.
  virtual void go_away() {}
  /// How much the client would lose if it exited now.
  virtual std::size_t undelivered() = 0;
};

/// Knows every carrier, so that the daemon's exit cuts off no reply. On the loop's thread, and never destroyed.
class OpenLinks {
 public:
  explicit OpenLinks(const IoLoop& loop) : next_look_(loop) {}

  /// For as long as it lives.
  void add(std::weak_ptr<Carrier> carrier);
  /// Runs `done` once every client has its output, or none has taken any for `patience`.
  void see_off(std::chrono::milliseconds patience, std::function<void()> done);

 private:
  struct Entry {
    std::weak_ptr<Carrier> carrier;
    std::size_t least_undelivered = Carrier::unknown;
  };

  void await_delivery(std::chrono::milliseconds patience, std::function<void()> done);

  std::vector<Entry> entries_;
  std::size_t size_after_sweep_ = 0;
  std::chrono::steady_clock::time_point moved_;
  Alarm next_look_;
};

}  // namespace koine
