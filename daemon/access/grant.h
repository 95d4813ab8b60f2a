#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "daemon/access/admission.h"
#include "daemon/process/settings.h"
#include "kobject/activity.h"

namespace koine {

/// So many requests a second, of which a second's worth may come at once. Thread-safe.
class RateLimit {
 public:
  /// Null where the scope sets none.
  static std::shared_ptr<RateLimit> of(const TokenScope& scope);

  explicit RateLimit(std::int64_t per_second) : per_second_(per_second), left_(static_cast<double>(per_second)) {}

  /// Throws `Fault::limit`, and then the request does not count.
  void count();

 private:
  const std::int64_t per_second_;
  std::mutex mutex_;
  double left_;
  Clock::time_point counted_at_ = Clock::now();
};

/// A scoped token in use: what it may do, how often, and whether it still may. Thread-safe.
class Grant : public std::enable_shared_from_this<Grant> {
 public:
  using EndListener = std::function<void(const Error& reason)>;

  Grant(TokenScope scope, std::shared_ptr<RateLimit> rate) : scope_(std::move(scope)), rate_(std::move(rate)) {}

  [[nodiscard]] Admission admission();

  /// Throws where the token has ended or is past its rate. Coming in and cancelling are never too often.
  void count_request(std::string_view method);

  /// Runs `listener` on the thread that ends the token, or at once if that is past. It is forgotten some time after
  /// `owner` has gone.
  void on_end(std::weak_ptr<void> owner, EndListener listener);
  void end(const Error& reason);

 private:
  const TokenScope scope_;
  const std::shared_ptr<RateLimit> rate_;

  std::mutex mutex_;
  /// Set once, before `has_ended_`.
  std::optional<Error> reason_;
  std::atomic<bool> has_ended_ = false;
  std::vector<std::pair<std::weak_ptr<void>, EndListener>> listeners_;
  std::size_t size_after_sweep_ = 0;
};

/// What scripts see of a connection that came in so.
Caller caller_of(std::int64_t connection, const Admission& admission);

}  // namespace koine
