#pragma once

#include <memory>
#include <string_view>

#include "kobject/activity.h"

namespace koine::python {

/// Stops an Activity if this outlives its callback budget. For code that no request's deadline governs.
class Watched {
 public:
  /// `what` begins the message, and outlives this.
  Watched(std::shared_ptr<Activity> activity, std::string_view what);
  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;
  ~Watched();

  void stop_if_overdue() const;

 private:
  std::shared_ptr<Activity> activity_;
  std::string_view what_;
  Clock::time_point since_ = Clock::now();
};

}  // namespace koine::python
