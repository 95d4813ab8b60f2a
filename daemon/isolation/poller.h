#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "kobject/activity.h"

namespace koine {

/// One thread, from the first use on, that waits for descriptors to be readable. Thread-safe, and never destroyed.
class Poller {
 public:
  /// Calls `read` while the descriptor is readable or at its end, until that gives false, and then drops it.
  /// It must not wait or throw, and must keep the descriptor open.
  void watch(int descriptor, std::function<bool()> read);
  /// Calls `action` once, when the descriptor is no longer watched and so may be again. The same rules hold.
  void once(int descriptor, std::function<void()> action);
  /// As `control::Wait`, for a socket that nothing else reads. False at `until`. Throws the current Activity's stop.
  bool await(int socket, short events, Clock::time_point until);

 private:
  struct Watch {
    int descriptor;
    std::function<bool()> read;
    std::function<void()> afterwards{};
  };

  std::uint64_t add(Watch watch);
  void remove(std::uint64_t id);
  [[noreturn]] void run();

  std::mutex mutex_;
  int epoll_ = -1;
  std::uint64_t issued_ = 0;
  std::unordered_map<std::uint64_t, std::shared_ptr<Watch>> watches_;
};

}  // namespace koine
