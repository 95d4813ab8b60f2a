#pragma once

#include <memory>
#include <string_view>

#include "kobject/activity.h"

namespace koine {

/// Logs that `what` went on for longer than `budget`, and gives the reason for its stop.
Error report_overdue(std::string_view what, std::chrono::milliseconds budget);

/// Stops an Activity if this outlives its callback budget. For code that no request's deadline governs.
class BudgetWatch {
 public:
  /// `what` outlives this.
  BudgetWatch(std::shared_ptr<Activity> activity, std::string_view what,
              decltype(&report_overdue) report = report_overdue);
  BudgetWatch(const BudgetWatch&) = delete;
  BudgetWatch& operator=(const BudgetWatch&) = delete;
  ~BudgetWatch();

  void stop_if_overdue() const;

 private:
  std::shared_ptr<Activity> activity_;
  std::string_view what_;
  decltype(&report_overdue) report_;
  Clock::time_point since_ = Clock::now();
};

}  // namespace koine
