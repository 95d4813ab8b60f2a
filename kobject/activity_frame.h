#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "kobject/activity.h"

namespace koine {

class Signal;

enum class Urgency : std::uint8_t {
  /// Not stopped, or told already and running its cleanup blocks.
  none,
  /// Raise the stop once.
  polite,
  /// The grace is over: end the script whatever it catches.
  insistent,
};

/// One thread's stretch of work for an Activity, which is current while the ActivityFrame lives.
/// Frames nest, and each is destroyed on the thread that made it.
class ActivityFrame {
 public:
  explicit ActivityFrame(std::shared_ptr<Activity> activity);
  ActivityFrame(const ActivityFrame&) = delete;
  ActivityFrame& operator=(const ActivityFrame&) = delete;
  ~ActivityFrame();

  /// This thread's innermost, or null.
  static ActivityFrame* current() { return innermost; }
  /// Wakes the Signal waits that a stop must end. Returns whether any thread still runs for a stopped Activity.
  static bool rouse_stopped();

  [[nodiscard]] const std::shared_ptr<Activity>& activity() const { return activity_; }
  /// Any thread may ask.
  [[nodiscard]] Urgency urgency() const { return activity_->stopped() ? urgency_when_stopped() : Urgency::none; }
  /// Notes that the stop is being raised in the script, and gives the error to raise.
  Error tell();

 private:
  friend class Signal;

  [[nodiscard]] Urgency urgency_when_stopped() const;

  [[gnu::tls_model("initial-exec")]] static constinit thread_local ActivityFrame* innermost;

  std::shared_ptr<Activity> activity_;
  std::atomic<bool> told_ = false;
  ActivityFrame* outer_;
  // Guarded by the lock of the list of all frames.
  std::size_t place_in_list_;
  Signal* awaited_ = nullptr;
};

/// Throws the stop of this thread's Activity, if one is due.
inline void check_stop() {
  ActivityFrame* const frame = ActivityFrame::current();
  if (frame != nullptr && frame->urgency() != Urgency::none) throw frame->tell();
}

/// A wake-up for one waiting thread. Every wait on a script's behalf goes through one, so that a stop ends it.
class Signal {
 public:
  void notify();
  /// Takes the notification, or returns false at `until`. Throws the stop of the current Activity when it is due.
  bool wait(std::optional<Clock::time_point> until = std::nullopt);
  /// For a wait that must not be abandoned, because another thread uses this one's stack.
  void wait_through_stops(std::optional<Clock::time_point> until = std::nullopt) { take_notification(until, nullptr); }

 private:
  friend class ActivityFrame;

  /// Waits for one until that time, or until `stoppable` has a stop due.
  bool take_notification(std::optional<Clock::time_point> until, const ActivityFrame* stoppable);

  std::mutex mutex_;
  std::condition_variable changed_;
  bool notified_ = false;
};

}  // namespace koine
