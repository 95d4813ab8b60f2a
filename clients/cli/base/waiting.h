#pragma once

#include <chrono>
#include <functional>
#include <optional>

namespace koine::cli {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
using Timeout = std::optional<std::chrono::milliseconds>;

constexpr Deadline never = Deadline::max();

inline Deadline deadline_after(Timeout timeout) { return timeout ? Clock::now() + *timeout : never; }

/// From now on SIGINT and SIGTERM make the current or next wait throw Interrupted, once each.
void catch_signals();

/// Throws Interrupted if a signal has come.
void check_interrupt();

/// While it lives, a signal waits up to two seconds: nothing could be sent after half a message, not even a cancel.
class WholeMessage {
 public:
  WholeMessage();
  WholeMessage(const WholeMessage&) = delete;
  ~WholeMessage();
};

/// From now on each wait for input also runs `action` when this descriptor has some. -1 ends that.
void serve_meanwhile(int descriptor, std::function<void()> action);

/// Sleeps until the descriptor is ready (true), or for no good reason such as a child's end (false).
/// Throws Interrupted or TimedOut.
bool doze(int descriptor, short events, Deadline deadline);

/// Throws Interrupted or TimedOut.
void wait_for(int descriptor, short events, Deadline deadline);

}  // namespace koine::cli
