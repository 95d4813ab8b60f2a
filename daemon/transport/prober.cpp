#include "daemon/transport/prober.h"

#include <algorithm>
#include <set>

#include "daemon/session/connection.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"

namespace koine {
namespace {

constexpr std::chrono::seconds first_probe{2};
constexpr std::chrono::seconds round_length{1};

std::set<std::int64_t> callers_at_work(const Services& services) {
  std::set<std::int64_t> callers;
  for (const auto& workspace : services.workspaces.all()) {
    if (!workspace->name().empty()) continue;
    workspace->inspect([&](const RequestActivity& running) {
      if (running.request().id() && running.pending()) callers.insert(running.caller()->id);
    });
  }
  return callers;
}

}  // namespace

void Prober::suspect(const Connection& connection, std::function<void()> probe) {
  suspects_.try_emplace(connection.caller()->id, Suspect{.due = Clock::now() + first_probe, .probe = std::move(probe)});
  if (!next_round_.is_set()) next_round_.set(round_length, [this] { run_round(); });
}

void Prober::clear(const Connection& connection) { suspects_.erase(connection.caller()->id); }

void Prober::run_round() {
  if (suspects_.empty()) return;
  next_round_.set(round_length, [this] { run_round(); });
  const auto is_due = [now = Clock::now()](const auto& entry) { return entry.second.due <= now; };
  if (std::ranges::none_of(suspects_, is_due)) return;
  for (const std::int64_t caller : callers_at_work(services_)) {
    const auto found = suspects_.find(caller);
    // A copy, since a probe that fails clears its suspect.
    if (found != suspects_.end() && is_due(*found)) std::function(found->second.probe)();
  }
}

}  // namespace koine
