#pragma once

#include <memory>

#include "engines/js/attachment.h"
#include "kobject/activity.h"

namespace koine::js {

/// An Activity as JavaScript carries it. Its holder is the async context, which V8 and Node hand on to every
/// promise job, timer and callback. An AsyncLocalStorage makes a Map in its place, whose first entry is the holder.
class CarriedActivity final : public Attachment {
 public:
  explicit CarriedActivity(std::shared_ptr<Activity> activity) : activity_(std::move(activity)) {}
  ~CarriedActivity() override;

  /// That of the running code, or null.
  static CarriedActivity* current(InJs& js);
  /// Code that belongs to no Activity gets a stand-in, which lasts until it is stopped.
  static std::shared_ptr<Activity> current_activity(InJs& js);
  /// True where the one before was another.
  static bool make_current(InJs& js, const std::shared_ptr<Activity>& activity);
  /// The same for a callback from abroad, which keeps the context of the script that went there for that Activity,
  /// with its AsyncLocalStorage stores.
  static void resume(InJs& js, const std::shared_ptr<Activity>& activity);
  /// Whether `activity` was the last to be made current. Needs no lock.
  static bool is_latest(const Activity* activity);

  [[nodiscard]] const std::shared_ptr<Activity>& activity() const { return activity_; }

  /// A promise has left JavaScript for it, so a request may be waiting on its promise jobs.
  bool awaited = false;
  /// One of its scripts has been terminated, so its ticks are dropped even where they are a library's.
  bool condemned = false;

 private:
  std::shared_ptr<Activity> activity_;
};

/// Runs a minor collection.
void scavenge(InJs& js);

}  // namespace koine::js
