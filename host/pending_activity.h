#pragma once

#include <map>
#include <mutex>

#include "host/awaited_activity.h"

namespace koine {

/// An Activity that is pending until it is concluded, or goes.
class PendingActivity : public AwaitedActivity {
 public:
  using AwaitedActivity::AwaitedActivity;
  ~PendingActivity() override { conclude(); }

  /// Runs the actions of `before_reply` on this thread.
  void conclude();

  [[nodiscard]] bool pending() const override { return pending_; }
  [[nodiscard]] std::optional<std::chrono::milliseconds> callback_budget() const override;
  void before_reply(const void* owner, std::function<void()> action) override;

 private:
  std::atomic<bool> pending_ = true;
  std::mutex mutex_;
  std::map<const void*, std::function<void()>> last_actions_;
};

}  // namespace koine
