#pragma once

#include <chrono>
#include <functional>
#include <mutex>

#include "daemon/access/secrets.h"
#include "daemon/session/services.h"
#include "daemon/transport/io.h"
#include "daemon/transport/wire.h"

namespace koine::cluster {

using std::chrono::milliseconds;
using Lock = std::unique_lock<std::recursive_mutex>;

/// A node shows a sign of life so many times in a lease, to Valkey and on each link.
inline constexpr int beats_in_a_lease = 6;

/// What the parts of a node have in common. Unless a part says otherwise, it is used with `mutex` held.
struct Context {
  Services& services;
  const IoLoop& loop;
  const ClusterSettings& settings;
  /// That of the main token.
  const Digest secret;
  const TlsTrust trust;
  /// Requests are started and answered under it, which keeps their order. An answer may lead to the next request.
  std::recursive_mutex mutex{};
  /// How many of the unanswered requests only pass through this node.
  std::size_t journeys = 0;

  [[nodiscard]] milliseconds lease() const { return milliseconds(settings.lease_ms); }
  [[nodiscard]] milliseconds beat() const { return lease() / beats_in_a_lease; }
  [[nodiscard]] milliseconds valkey_patience() const { return milliseconds(settings.write_ms); }

  /// Both run it on the loop with the lock held, and may be called under any lock.
  void soon(std::function<void()> action) {
    loop.post([this, action = std::move(action)] {
      const Lock lock(mutex);
      action();
    });
  }
  Timers::Ticket after(Clock::duration delay, std::function<void()> action) {
    return services.threads.timers().after(delay, [this, action = std::move(action)] { soon(action); });
  }
};

/// What a workspace's requests get once it is lost with its node.
inline Error lost_with_node(const std::string& cause) {
  return Error(ErrorDetail{.fault = Fault::cancelled,
                           .message = "the workspace has ended (node): " + cause,
                           .process_end = std::make_shared<const ProcessEnd>(ProcessEnd{.reason = "node"})});
}

/// What a request gets that needs Valkey to find its node.
inline Error not_begun(std::string cause) {
  return Error(ErrorDetail{.fault = Fault::unavailable, .message = std::move(cause), .may_have_happened = false});
}

/// Leases, and the ids of jobs and subscriptions, begin with the instance of the node that has them.
inline std::string instance_in(std::string_view id) { return std::string(id.substr(0, instance_length)); }

}  // namespace koine::cluster
