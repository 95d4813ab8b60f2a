#include "engines/common/watchdog.h"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "engines/common/fork.h"
#include "kobject/log.h"

namespace koine {
namespace {

using namespace std::chrono_literals;

/// Needs no engine's lock, and sleeps while there is nothing to watch.
class Watchdog {
 public:
  Watchdog() {
    std::thread([this] { run(); }).detach();
  }

  void add(const BudgetWatch& watch) {
    const std::lock_guard lock(mutex_);
    watches_.push_back(&watch);
    if (std::exchange(asleep_, false)) woken_.notify_one();
  }

  void remove(const BudgetWatch& watch) {
    const std::lock_guard lock(mutex_);
    std::erase(watches_, &watch);
  }

 private:
  [[noreturn]] void run() {
    for (std::unique_lock lock(mutex_);;) {
      asleep_ = watches_.empty();
      woken_.wait(lock, [this] { return !asleep_; });
      woken_.wait_for(lock, 50ms, [] { return false; });
      for (const BudgetWatch* watch : watches_) watch->stop_if_overdue();
    }
  }

  std::mutex mutex_;
  std::condition_variable woken_;
  std::vector<const BudgetWatch*> watches_;
  bool asleep_ = false;
};

Watchdog& watchdog() {
  static auto& instance = *new Watchdog;
  return instance;
}

}  // namespace

Error report_overdue(std::string_view what, std::chrono::milliseconds budget) {
  const std::string message = std::string(what) + " for more than " + std::to_string(budget.count()) + " ms";
  log(LogLevel::warn, message + ", and was stopped");
  return {Fault::timeout, message};
}

BudgetWatch::BudgetWatch(std::shared_ptr<Activity> activity, std::string_view what, decltype(&report_overdue) report)
    : activity_(std::move(activity)), what_(what), report_(report) {
  if (!in_forked_child()) watchdog().add(*this);
}

BudgetWatch::~BudgetWatch() {
  if (!in_forked_child()) watchdog().remove(*this);
}

void BudgetWatch::stop_if_overdue() const {
  const auto budget = activity_->callback_budget();
  if (!activity_->stopped() && budget && Clock::now() - since_ >= *budget) activity_->stop(report_(what_, *budget));
}

}  // namespace koine
