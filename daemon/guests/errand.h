#pragma once

#include <memory>
#include <string>

#include "host/owner_activity.h"
#include "host/pending_activity.h"
#include "host/threads/timers.h"
#include "kobject/function_ref.h"

namespace koine {

class GuestAccess;

/// A write, event or call that the daemon makes for a sandbox. The scripts that it sets off run as for a request of a
/// scoped token: with its caller and a deadline, printing to the log. They cannot reach the sandbox, whose stop
/// reaches them while this lives. Thread-safe.
class Errand final : public StopListener {
 public:
  /// Under an Activity of the sandbox.
  static std::shared_ptr<Errand> start(const GuestAccess& access);
  /// For `start` alone.
  explicit Errand(const GuestAccess& access);
  ~Errand() override;

  /// Throws what `body` threw, as `for_sandbox` gives it.
  Value run(FunctionRef<Value()> body);
  /// Logs the error, and gives its type and message.
  [[nodiscard]] Error for_sandbox(const Error& error) const;

  /// Before a `run` that calls a function of `owner`'s. What is still running as this goes passes to that, unless a
  /// stop came first.
  void call_for(std::shared_ptr<OwnerActivity> owner) { call_.begin(std::move(owner)); }

  void hear_stop() override;

 private:
  const std::shared_ptr<Activity> asker_;
  const std::shared_ptr<PendingActivity> activity_;
  const std::string name_in_log_;
  CallInProgress call_;
  Timers& timers_;
  std::optional<Timers::Ticket> deadline_;
};

}  // namespace koine
