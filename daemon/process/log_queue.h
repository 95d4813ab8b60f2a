#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <string>

namespace koine {

/// Writes lines to a descriptor whose reader may stop reading: only a thread of its own waits for that reader.
/// Thread-safe, and never destroyed.
class LogQueue {
 public:
  /// `gap` makes the line that stands where so many were dropped.
  LogQueue(int descriptor, std::function<std::string(std::size_t)> gap);

  /// While the reader keeps up, the line is written when this returns, so no crash loses it. Else it is queued, or
  /// dropped where the queue is full and does not move.
  void add(std::string line);
  /// Waits, for a short while at most, until all is written.
  void drain();

 private:
  struct Line {
    std::string text;
    std::size_t dropped_after = 0;
  };

  [[noreturn]] void write_lines();

  const int descriptor_;
  const std::function<std::string(std::size_t)> gap_;
  std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable written_;
  /// The first is being written.
  std::deque<Line> lines_;
  std::size_t bytes_ = 0;
  std::uint64_t lines_written_ = 0;
  /// Someone has waited in vain for the first line, so nobody else need.
  bool stalled_ = false;
};

}  // namespace koine
