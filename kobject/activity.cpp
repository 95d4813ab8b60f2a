#include "kobject/activity.h"

#include <mutex>

#include "kobject/activity_frame.h"
#include "kobject/log.h"

namespace koine {
namespace {

void (*stop_alert)(void*) = nullptr;
void* stop_alert_context = nullptr;
/// Guards the listeners of every Activity.
std::mutex listeners_mutex;

}  // namespace

StopTimes& stop_times() {
  static StopTimes times;
  return times;
}

void on_any_stop(void (*alert)(void* context), void* context) {
  stop_alert = alert;
  stop_alert_context = context;
}

void alert_of_stop() {
  if (stop_alert != nullptr) stop_alert(stop_alert_context);
}

Activity::Activity(std::weak_ptr<Workspace> workspace, std::shared_ptr<Activity> parent,
                   std::shared_ptr<const Caller> caller)
    : first_home_{std::move(workspace), std::move(parent)}, caller_(std::move(caller)) {}

Activity::~Activity() = default;

Activity* Activity::current() {
  const ActivityFrame* activity_frame = ActivityFrame::current();
  return activity_frame == nullptr ? nullptr : activity_frame->activity().get();
}

void Activity::write(Stream stream, std::string_view text) { log_sinks().output(stream, text); }

void Activity::display(const Value& bundle) {
  if (const Value* text = bundle.as_map().find("text/plain")) write(Stream::out, text->as_string() + '\n');
}

bool Activity::takes_input() const { return false; }

std::optional<std::string> Activity::read_line(const Prompt&) { return std::nullopt; }

std::optional<Clock::time_point> Activity::deadline() const { return std::nullopt; }

std::optional<std::chrono::milliseconds> Activity::callback_budget() const { return stop_times().background; }

bool Activity::pending() const { return false; }

void Activity::await(Signal& signal, const std::atomic<bool>& done) {
  while (!done) signal.wait();
}

void Activity::stop(const Error& reason) {
  if (!stopping_.exchange(true)) {
    reason_ = reason;
    stopped_at_.store(Clock::now().time_since_epoch().count(), std::memory_order_release);
  } else if (stopped_at_.load(std::memory_order_acquire) == 0) {
    return;
  }
  // Whatever could still run for this activity holds it, so a sole holder has nobody to interrupt.
  if (weak_from_this().use_count() != 1) alert_of_stop();
  std::unique_lock lock(listeners_mutex);
  const auto listeners = std::move(listeners_);
  lock.unlock();
  for (const auto& weak : listeners) {
    if (const auto listener = weak.lock()) listener->hear_stop();
  }
}

void Activity::add_stop_listener(const std::shared_ptr<StopListener>& listener) {
  const auto is_gone_or_same = [&](const std::weak_ptr<StopListener>& known) {
    return known.expired() || (!known.owner_before(listener) && !listener.owner_before(known));
  };
  const std::lock_guard lock(listeners_mutex);
  for (Activity* activity = this; activity != nullptr; activity = activity->parent().get()) {
    std::erase_if(activity->listeners_, is_gone_or_same);
    activity->listeners_.emplace_back(listener);
  }
}

void Activity::pass_to(const std::shared_ptr<Activity>& root) {
  second_home_ = std::make_unique<const Home>(Home{root->workspace(), root});
  home_.store(second_home_.get(), std::memory_order_release);
  std::unique_lock lock(listeners_mutex);
  const auto listeners = listeners_;
  lock.unlock();
  for (const auto& weak : listeners) {
    if (const auto listener = weak.lock()) root->add_stop_listener(listener);
  }
  // A stop that anyone may have seen stays.
  if (const auto& former = first_home_.parent; former && former->stopped()) stop(former->stop_reason());
}

const Activity& Activity::stopped_parent() const {
  const Activity& present = *parent();
  return present.stopped() ? present : *first_home_.parent;
}

Error Activity::stop_reason() const {
  return stopped_at_.load(std::memory_order_acquire) != 0 ? *reason_ : stopped_parent().stop_reason();
}

bool Activity::past_grace() const {
  const auto ticks = stopped_at_.load(std::memory_order_acquire);
  if (ticks == 0) return stopped_parent().past_grace();
  return Clock::now() >= Clock::time_point(Clock::duration(ticks)) + stop_times().grace;
}

void write_output(Stream stream, std::string_view text) {
  if (Activity* activity = Activity::current()) {
    activity->write(stream, text);
  } else {
    log_sinks().output(stream, text);
  }
}

}  // namespace koine
