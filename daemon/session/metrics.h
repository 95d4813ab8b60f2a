#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "kobject/activity.h"

namespace koine {

struct Services;

/// Counts what the daemon has answered. Thread-safe.
class Metrics {
 public:
  /// `method` outlives this, and `code` is 0 for a result.
  void count_answer(std::string_view method, int code, Clock::duration elapsed);
  /// `route` is a pattern, or "static".
  void count_response(const std::string& route, unsigned status);
  void count_refused_client() { ++refused_clients_; }

  /// Prometheus's text format, with the gauges of `services`.
  [[nodiscard]] std::string report(const Services& services) const;

 private:
  static constexpr std::array<double, 7> bucket_seconds{0.0001, 0.001, 0.01, 0.1, 1, 10, 60};

  struct Answers {
    std::string_view method;
    int code;
    std::uint64_t count = 0;
  };

  mutable std::mutex mutex_;
  /// In the order of their first coming. They are few, and a name is known by its address.
  std::vector<Answers> answers_;
  std::map<std::pair<std::string, unsigned>, std::uint64_t> responses_;
  /// The last is for what is slower than every bound.
  std::array<std::uint64_t, bucket_seconds.size() + 1> buckets_{};
  double total_seconds_ = 0;
  std::atomic<std::uint64_t> refused_clients_ = 0;
};

}  // namespace koine
