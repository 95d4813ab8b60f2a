#include "engines/python/watchdog.h"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "kobject/log.h"

namespace koine::python {
namespace {

using namespace std::chrono_literals;

/// Needs no GIL, and sleeps while there is nothing to watch.
class Watchdog {
 public:
  Watchdog() {
    std::thread([this] { run(); }).detach();
  }

  void add(const Watched& watched) {
    const std::lock_guard lock(mutex_);
    watched_.push_back(&watched);
    if (std::exchange(asleep_, false)) woken_.notify_one();
  }

  void remove(const Watched& watched) {
    const std::lock_guard lock(mutex_);
    std::erase(watched_, &watched);
  }

 private:
  [[noreturn]] void run() {
    for (std::unique_lock lock(mutex_);;) {
      asleep_ = watched_.empty();
      woken_.wait(lock, [this] { return !asleep_; });
      woken_.wait_for(lock, 50ms, [] { return false; });
      for (const Watched* watched : watched_) watched->stop_if_overdue();
    }
  }

  std::mutex mutex_;
  std::condition_variable woken_;
  std::vector<const Watched*> watched_;
  bool asleep_ = false;
};

Watchdog& watchdog() {
  static auto& instance = *new Watchdog;
  return instance;
}

}  // namespace

Watched::Watched(std::shared_ptr<Activity> activity, std::string_view what)
    : activity_(std::move(activity)), what_(what) {
  watchdog().add(*this);
}

Watched::~Watched() { watchdog().remove(*this); }

void Watched::stop_if_overdue() const {
  const auto budget = activity_->callback_budget();
  if (activity_->stopped() || !budget || Clock::now() - since_ < *budget) return;
  const std::string message = std::string(what_) + " for more than " + std::to_string(budget->count()) + " ms";
  log(LogLevel::warn, message + ", and was stopped");
  activity_->stop(Error(Fault::timeout, message));
}

}  // namespace koine::python
