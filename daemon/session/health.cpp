#include "daemon/session/health.h"

#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "store/store.h"

namespace koine {
namespace {

/// A request that arrives this long after a probe was sent may still reach the lock first.
constexpr std::chrono::seconds probe_head_start{1};

}  // namespace

Health::Health(Services& services) : services_(services) {
  for (Engine* engine : services.host.engines().all()) probes_.emplace_back(engine);
}

std::string Health::complaint() {
  std::string own = stuck_engines();
  const auto outage =
      own.empty() && services_.store.is_shared() ? services_.store.durability().failure() : std::nullopt;
  return outage ? std::string("writes fail: ") + outage->what() : own;
}

std::string Health::stuck_engines() {
  if (services_.stopping) return "the daemon is stopping";
  std::string stuck;
  for (Probe& probe : probes_) {
    if (probe.away.exchange(true)) {
      if (is_stuck(probe)) stuck.append(stuck.empty() ? "" : ", ").append(probe.engine->info().name);
      continue;
    }
    probe.sent = Clock::now();
    services_.threads.script_workers().run([&probe] {
      probe.engine->touch();
      probe.away = false;
    });
  }
  return stuck.empty() ? stuck : "an engine is stuck: " + stuck;
}

bool Health::is_stuck(const Probe& probe) const {
  // A request may hold the lock until its deadline. Those that came later only wait, and so excuse nothing.
  bool excused = false;
  bool given_up = false;
  for (const auto& workspace : services_.workspaces.all()) {
    workspace->inspect([&](const RequestActivity& running) {
      if (running.request().arrival() <= probe.sent + probe_head_start) (running.pending() ? excused : given_up) = true;
    });
  }
  const Waits& waits = services_.settings.waits;
  const std::chrono::milliseconds patience(waits.give_up + (given_up ? 0 : waits.background));
  return !excused && Clock::now() - probe.sent > patience;
}

}  // namespace koine
