#include "daemon/guests/errand.h"

#include "daemon/guests/guest_access.h"
#include "host/script_host.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"

namespace koine {
namespace {

class ErrandActivity final : public PendingActivity {
 public:
  ErrandActivity(const GuestAccess::Terms& terms, Caller caller, std::optional<Clock::time_point> deadline)
      : PendingActivity(terms.companion, terms.companion->root(), std::make_shared<const Caller>(std::move(caller))),
        deadline_(deadline) {}

  [[nodiscard]] std::optional<Clock::time_point> deadline() const override {
    return pending() ? deadline_ : std::nullopt;
  }

 private:
  const std::optional<Clock::time_point> deadline_;
};

/// Zero for none.
std::chrono::milliseconds time_for_errand(const Waits& waits, const Activity& asker) {
  // A longer wait would overflow the clock.
  constexpr std::int64_t longest_ms = std::int64_t{1} << 40;
  // The cleanup after a stop may still write.
  return std::chrono::milliseconds(std::min(asker.stopped() ? waits.cleanup + 1 : waits.request, longest_ms));
}

std::shared_ptr<PendingActivity> errand_activity(const GuestAccess::Terms& terms, const Activity& asker) {
  // The sandbox may name any of its requests, so only the connection is taken from that.
  Caller caller = terms.caller;
  if (asker.caller()) caller.id = asker.caller()->id;
  auto deadline = asker.stopped() ? std::nullopt : asker.deadline();
  if (const auto time = time_for_errand(terms.settings.waits, asker); time.count() != 0) {
    deadline = std::min(Clock::now() + time, deadline.value_or(Clock::time_point::max()));
  }
  return std::make_shared<ErrandActivity>(terms, std::move(caller), deadline);
}

}  // namespace

std::shared_ptr<Errand> Errand::start(const GuestAccess& access) {
  auto errand = std::make_shared<Errand>(access);
  if (!errand->asker_->stopped()) errand->asker_->add_stop_listener(errand);
  return errand;
}

Errand::Errand(const GuestAccess& access)
    : asker_(Activity::current()->shared_from_this()),
      activity_(errand_activity(access.terms(), *asker_)),
      name_in_log_(access.terms().name_in_log),
      timers_(access.terms().host.threads().timers()) {
  const std::int64_t ms = time_for_errand(access.terms().settings.waits, *asker_).count();
  if (ms == 0) return;
  deadline_ = timers_.after(std::chrono::milliseconds(ms), [late = activity_, ms] {
    late->stop(Error(Fault::timeout, "timed out after " + std::to_string(ms) + " ms"));
  });
}

Errand::~Errand() {
  if (deadline_) timers_.cancel(*deadline_);
  activity_->conclude();
  if (!activity_->stopped()) call_.end(*activity_);
}

void Errand::hear_stop() { activity_->stop(Error(Fault::cancelled, "the sandbox that asked for this was stopped")); }

Value Errand::run(FunctionRef<Value()> body) {
  try {
    const ActivityFrame frame(activity_);
    return body();
  } catch (...) {
    const Error error = current_error();
    if (error.is_stop()) check_stop();
    throw for_sandbox(error);
  }
}

Error Errand::for_sandbox(const Error& error) const {
  const ErrorDetail& detail = error.detail();
  if (error.is_stop() && asker_->stopped()) return asker_->stop_reason();
  if (detail.fault == Fault::script) {
    // So it counts against what the sandbox may log.
    const ActivityFrame frame(asker_);
    log(LogLevel::error, "a call failed (" + name_in_log_ + "): " + error.report());
  }
  // What ends a request ends only the errand.
  const bool is_jump = detail.fault == Fault::exit || detail.fault == Fault::unwind;
  const Fault fault = error.is_stop() || is_jump ? Fault::script : detail.fault;
  return Error(ErrorDetail{.fault = fault,
                           .message = detail.message,
                           .language = detail.language,
                           .type = detail.type,
                           .may_have_happened = detail.may_have_happened});
}

}  // namespace koine
