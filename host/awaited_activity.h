#pragma once

#include <functional>

#include "kobject/activity.h"

namespace koine {

/// An Activity whose result someone waits for, as a client does for a request's.
class AwaitedActivity : public Activity {
 public:
  using Activity::Activity;

  /// That of this thread, or null.
  static AwaitedActivity* current() { return dynamic_cast<AwaitedActivity*>(Activity::current()); }

  /// Runs `action` on the activity's thread when its work is done, if that is still to come. One for each `owner`.
  virtual void before_reply(const void* owner, std::function<void()> action) = 0;
};

}  // namespace koine
