#include "kobject/activity_frame.h"

#include <utility>
#include <vector>

namespace koine {
namespace {

/// Taken before any Signal's own mutex.
std::mutex all_frames_mutex;

/// No thread may link through another's stack, which a Ruby continuation puts back as it once was.
struct AllFrames {
  /// Null at a place that is free.
  std::vector<const ActivityFrame*> places;
  /// It has room for them all, so that freeing one cannot fail.
  std::vector<std::size_t> free;

  std::size_t add(const ActivityFrame* frame) {
    if (free.empty()) {
      places.push_back(nullptr);
      free.reserve(places.capacity());
      free.push_back(places.size() - 1);
    }
    const std::size_t place = free.back();
    free.pop_back();
    places[place] = frame;
    return place;
  }

  void remove(std::size_t place) {
    places[place] = nullptr;
    free.push_back(place);
  }
};

AllFrames& all_frames() {
  static auto* const instance = new AllFrames;
  return *instance;
}

}  // namespace

constinit thread_local ActivityFrame* ActivityFrame::innermost = nullptr;

ActivityFrame::ActivityFrame(std::shared_ptr<Activity> activity)
    : activity_(std::move(activity)), outer_(std::exchange(innermost, this)) {
  ++activity_->frames_;
  {
    const std::lock_guard lock(all_frames_mutex);
    place_in_list_ = all_frames().add(this);
  }
  // The interrupts end once no thread runs for a stopped Activity, and this one may swallow its first stop.
  if (activity_->stopped()) alert_of_stop();
}

ActivityFrame::~ActivityFrame() {
  {
    const std::lock_guard lock(all_frames_mutex);
    all_frames().remove(place_in_list_);
  }
  --activity_->frames_;
  innermost = outer_;
}

bool ActivityFrame::rouse_stopped() {
  const std::lock_guard lock(all_frames_mutex);
  bool any = false;
  for (const ActivityFrame* activity_frame : all_frames().places) {
    if (activity_frame == nullptr || !activity_frame->activity_->stopped()) continue;
    any = true;
    if (activity_frame->awaited_ != nullptr && activity_frame->urgency() != Urgency::none) {
      const std::lock_guard signal_lock(activity_frame->awaited_->mutex_);
      activity_frame->awaited_->changed_.notify_all();
    }
  }
  return any;
}

Urgency ActivityFrame::urgency_when_stopped() const {
  if (activity_->past_grace()) return Urgency::insistent;
  return told_ ? Urgency::none : Urgency::polite;
}

Error ActivityFrame::tell() {
  told_ = true;
  return activity_->stop_reason();
}

void Signal::notify() {
  // Notified under the mutex, because the waiter may destroy the Signal as soon as it wakes.
  const std::lock_guard lock(mutex_);
  notified_ = true;
  changed_.notify_all();
}

bool Signal::wait(std::optional<Clock::time_point> until) {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(notified_, false)) return true;
    if (until && *until <= Clock::now()) return false;
  }
  ActivityFrame* const activity_frame = ActivityFrame::current();
  const auto set_awaited = [activity_frame](Signal* signal) {
    if (activity_frame == nullptr) return;
    const std::lock_guard lock(all_frames_mutex);
    activity_frame->awaited_ = signal;
  };
  set_awaited(this);
  const bool notified = take_notification(until, activity_frame);
  set_awaited(nullptr);
  if (!notified) check_stop();
  return notified;
}

bool Signal::take_notification(std::optional<Clock::time_point> until, const ActivityFrame* stoppable) {
  std::unique_lock lock(mutex_);
  const auto over = [&] { return notified_ || (stoppable != nullptr && stoppable->urgency() != Urgency::none); };
  if (until) {
    changed_.wait_until(lock, *until, over);
  } else {
    changed_.wait(lock, over);
  }
  return std::exchange(notified_, false);
}

}  // namespace koine
