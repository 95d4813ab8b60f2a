#pragma once

#include <deque>
#include <mutex>
#include <string>

#include "kobject/activity.h"

namespace koine {

/// What an isolated workspace printed outside any request, kept for the next one. Thread-safe.
class StrayOutput {
 public:
  /// Never waits. False where it is full.
  bool keep(Stream stream, std::string_view text);
  /// Writes what it has kept as output of the current Activity, or with none to the log.
  void pass_on();

 private:
  std::mutex mutex_;
  std::deque<std::pair<Stream, std::string>> pieces_;
  std::size_t bytes_ = 0;
  /// Held while pieces are written, so that they keep their order.
  std::mutex passing_;
};

}  // namespace koine
