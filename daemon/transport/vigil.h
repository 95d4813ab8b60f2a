#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "kobject/function_ref.h"

namespace koine {

/// Keeps a thread awake for a client that is about to send more, since an idle core is slow to wake. That costs at most
/// a third of the time that the thread has just worked.
template <class Time = std::chrono::steady_clock>
class Vigil {
 public:
  void begin_work() { working_since_ = Time::now(); }

  /// Whether `has_input` came true in that time.
  bool keep(FunctionRef<bool()> has_input) {
    const auto start = Time::now();
    const auto length = std::min<typename Time::duration>((start - working_since_) / 3, longest);
    if (length < shortest) return false;
    if (waits_to_skip_ > 0) {
      --waits_to_skip_;
      return false;
    }
    // The client may be waiting for this very core.
    while (!has_input() && Time::now() < start + length) std::this_thread::yield();
    const bool was_in_time = Time::now() < start + length;
    waits_to_skip_ = was_in_time ? 0 : next_skip_;
    next_skip_ = was_in_time ? 0 : std::min((2 * next_skip_) + 1, longest_skip);
    return was_in_time;
  }

 private:
  /// No client answers sooner.
  static constexpr std::chrono::microseconds shortest{15};
  static constexpr std::chrono::microseconds longest{100};
  static constexpr int longest_skip = 255;

  Time::time_point working_since_ = Time::now();
  int waits_to_skip_ = 0;
  int next_skip_ = 0;
};

}  // namespace koine
