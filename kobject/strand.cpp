#include "kobject/strand.h"

#include <unordered_set>
#include <utility>

namespace koine {
namespace {

thread_local Strand* innermost = nullptr;

/// Taken before any Signal's own mutex.
std::mutex all_strands_mutex;

/// No thread may link through another's stack, which a Ruby continuation puts back as it once was.
std::unordered_set<const Strand*>& all_strands() {
  static auto* const instance = new std::unordered_set<const Strand*>;
  return *instance;
}

}  // namespace

Strand::Strand(std::shared_ptr<Activity> activity)
    : activity_(std::move(activity)), outer_(std::exchange(innermost, this)) {
  ++activity_->strands_;
  const std::lock_guard lock(all_strands_mutex);
  all_strands().insert(this);
}

Strand::~Strand() {
  {
    const std::lock_guard lock(all_strands_mutex);
    all_strands().erase(this);
  }
  --activity_->strands_;
  innermost = outer_;
}

Strand* Strand::current() { return innermost; }

bool Strand::rouse_stopped() {
  const std::lock_guard lock(all_strands_mutex);
  bool any = false;
  for (const Strand* strand : all_strands()) {
    if (!strand->activity_->stopped()) continue;
    any = true;
    if (strand->awaited_ != nullptr && strand->urgency() != Urgency::none) {
      const std::lock_guard signal_lock(strand->awaited_->mutex_);
      strand->awaited_->changed_.notify_all();
    }
  }
  return any;
}

Urgency Strand::urgency_when_stopped() const {
  if (activity_->past_grace()) return Urgency::insistent;
  return told_ ? Urgency::none : Urgency::polite;
}

Error Strand::tell() {
  told_ = true;
  return activity_->stop_reason();
}

void check_stop() {
  if (innermost != nullptr && innermost->urgency() != Urgency::none) throw innermost->tell();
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
  Strand* const strand = innermost;
  const auto set_awaited = [strand](Signal* signal) {
    if (strand == nullptr) return;
    const std::lock_guard lock(all_strands_mutex);
    strand->awaited_ = signal;
  };
  const auto over = [&] { return notified_ || (strand != nullptr && strand->urgency() != Urgency::none); };

  set_awaited(this);
  std::unique_lock lock(mutex_);
  if (until) {
    changed_.wait_until(lock, *until, over);
  } else {
    changed_.wait(lock, over);
  }
  const bool notified = std::exchange(notified_, false);
  lock.unlock();
  set_awaited(nullptr);
  if (!notified) check_stop();
  return notified;
}

void Signal::wait_through_stops() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return notified_; });
  notified_ = false;
}

}  // namespace koine
