#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <unordered_map>

#include "daemon/transport/io.h"

namespace koine {

class Connection;
struct Services;

/// Finds the network clients that have gone, among those that are not being read. TCP tells one that was killed from
/// one that half-closed only by the reset with which it answers output. On the loop's thread, and never destroyed.
class Prober {
 public:
  Prober(const IoLoop& loop, const Services& services) : services_(services), next_round_(loop) {}

  /// From two seconds on, `probe` is to send something harmless. It runs each second in which a request runs that a
  /// hang-up would stop, and so only where a reply is still to come. A second call changes nothing.
  void suspect(const Connection& connection, std::function<void()> probe);
  void clear(const Connection& connection);

 private:
  struct Suspect {
    std::chrono::steady_clock::time_point due;
    std::function<void()> probe;
  };

  void run_round();

  const Services& services_;
  /// By the caller's id.
  std::unordered_map<std::int64_t, Suspect> suspects_;
  Alarm next_round_;
};

}  // namespace koine
