#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "kobject/activity.h"

namespace koine {

/// The calls of a workspace's or module's functions that are under way, whether from a client, a route or a sandbox.
struct CallCount {
  std::atomic<std::size_t> under_way = 0;
  /// When the latest began: workspaces that are equally busy take turns.
  std::atomic<Clock::time_point> latest{};
};

/// Part of a workspace's or module's own work. Calls of its functions leave it what they have started.
class OwnerActivity final : public Activity {
 public:
  explicit OwnerActivity(std::shared_ptr<CallCount> calls, std::weak_ptr<Workspace> workspace = {},
                         std::shared_ptr<Activity> parent = {})
      : Activity(std::move(workspace), std::move(parent)), calls_(std::move(calls)) {}

  [[nodiscard]] CallCount& calls() const { return *calls_; }

 private:
  const std::shared_ptr<CallCount> calls_;
};

/// Counts one call with its function's owner, until `end`. A reload waits for that, as the call may need the owner's
/// timers and tasks.
class CallInProgress {
 public:
  CallInProgress() = default;
  CallInProgress(const CallInProgress&) = delete;
  CallInProgress& operator=(const CallInProgress&) = delete;
  ~CallInProgress() { end(); }

  /// In place of any earlier one. Null for a function that has no owner.
  void begin(std::shared_ptr<OwnerActivity> owner) {
    end();
    owner_ = std::move(owner);
    if (!owner_) return;
    ++owner_->calls().under_way;
    owner_->calls().latest = Clock::now();
  }

  /// What `caller` still has running passes to the owner.
  void end(Activity& caller) {
    if (owner_) caller.pass_to(owner_);
    end();
  }
  void end() {
    if (owner_) --std::exchange(owner_, nullptr)->calls().under_way;
  }

 private:
  std::shared_ptr<OwnerActivity> owner_;
};

}  // namespace koine
