#pragma once

#include <chrono>
#include <thread>

namespace koine {

/// Lets other threads run for a moment, until `ready()`. Returns whether it came true.
///
/// An engine's lock is mostly held for microseconds, and by a thread that is running or was just preempted. To sleep
/// on it and be woken costs several times that, and the sleepers then make a queue that never clears.
template <class Ready>
[[gnu::noinline]] bool yield_until(Ready ready) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  do {
    std::this_thread::yield();
    if (ready()) return true;
  } while (std::chrono::steady_clock::now() < until);
  return false;
}

/// The same, unless it is true at once.
template <class Ready>
bool linger(Ready ready) {
  return ready() || yield_until(ready);
}

}  // namespace koine
