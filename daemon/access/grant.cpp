#include "daemon/access/grant.h"

#include <algorithm>

namespace koine {

std::shared_ptr<RateLimit> RateLimit::of(const TokenScope& scope) {
  return scope.most_requests_per_second ? std::make_shared<RateLimit>(*scope.most_requests_per_second) : nullptr;
}

void RateLimit::count() {
  const auto most = static_cast<double>(per_second_);
  const std::lock_guard lock(mutex_);
  const auto now = Clock::now();
  left_ = std::min(most, left_ + most * std::chrono::duration<double>(now - std::exchange(counted_at_, now)).count());
  if (left_ < 1) throw Error::past_limit("number of requests in a second", per_second_, "max-requests-per-second");
  --left_;
}

Admission Grant::admission() { return {.scope = &scope_, .grant = shared_from_this()}; }

void Grant::count_request(std::string_view method) {
  if (has_ended_) throw Error(Fault::denied, reason_->what());
  if (rate_ && method != "auth" && method != "cancel" && method != "$/cancelRequest") rate_->count();
}

void Grant::on_end(std::weak_ptr<void> owner, EndListener listener) {
  std::unique_lock lock(mutex_);
  if (has_ended_) {
    lock.unlock();
    return listener(*reason_);
  }
  if (listeners_.size() > 2 * size_after_sweep_) {
    std::erase_if(listeners_, [](const auto& entry) { return entry.first.expired(); });
    size_after_sweep_ = listeners_.size();
  }
  listeners_.emplace_back(std::move(owner), std::move(listener));
}

void Grant::end(const Error& reason) {
  std::unique_lock lock(mutex_);
  if (has_ended_) return;
  reason_ = reason;
  has_ended_ = true;
  const auto listeners = std::exchange(listeners_, {});
  lock.unlock();
  for (const auto& [owner, listener] : listeners) listener(reason);
}

Caller caller_of(std::int64_t connection, const Admission& admission) {
  const TokenScope* const scope = admission.scope;
  if (scope == nullptr) return {.id = connection};
  return {.id = connection, .name = scope->name, .user = scope->user, .role = scope->user.empty() ? "" : scope->name};
}

}  // namespace koine
