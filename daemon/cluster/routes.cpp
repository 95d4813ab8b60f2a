#include "daemon/cluster/routes.h"

#include <ranges>

#include "daemon/cluster/scripts.h"
#include "daemon/session/connection.h"

namespace koine::cluster {
namespace {

constexpr std::size_t most_routes = 100'000;
constexpr milliseconds pause_between_tries{50};

/// These two end the lease of a node that is dead.
bool takes_name_over(const Journey& journey) { return journey.call.opens() || journey.is("workspace.close"); }

/// Whether a lone daemon would run it in the private workspace, were its own to have ended.
bool does_without_workspace(const Journey& journey) {
  return only_lets_go(journey) || journey.call.naming == Naming::if_alive;
}

}  // namespace

bool only_lets_go(const Journey& journey) {
  return journey.call.method->spec.naming == Naming::if_alive || journey.is("cancel") || journey.is("$/cancelRequest");
}

void Routes::take(Connection& connection, CheckedCall& call) {
  const std::string name = leased_name(connection, call);
  const auto known = routes_.find(name);
  if ((known == routes_.end() || known->second.waiting.empty()) && !membership_.is_overdue()) {
    const std::string* const own = holdings_.lease_of(name);
    if (own != nullptr && holdings_.serve(connection, call, name, std::string(*own))) return;
  }
  const auto journey = journeys_.begin(connection, call, name);
  if (known == routes_.end() && routes_.size() >= most_routes) {
    std::erase_if(routes_, [](const auto& entry) { return entry.second.waiting.empty() && !entry.second.is_busy; });
  }
  routes_[name].waiting.push_back(journey);
  go_on(name);
}

void Routes::go_on(const std::string& name) {
  for (auto found = routes_.find(name); found != routes_.end() && !found->second.is_busy; found = routes_.find(name)) {
    Route& route = found->second;
    while (!route.waiting.empty() && route.waiting.front()->is_over) route.waiting.pop_front();
    if (route.waiting.empty()) {
      if (route.lease.empty()) routes_.erase(found);
      return;
    }
    step(name, route);
  }
}

void Routes::resume(const std::string& name) {
  routes_.at(name).is_busy = false;
  go_on(name);
}

void Routes::pause(const std::string& name, Route& route) {
  if (!std::exchange(route.is_busy, true)) context_.after(pause_between_tries, [this, name] { resume(name); });
}

bool Routes::has_waited_too_long(const Journey& journey) const {
  return Clock::now() - journey.arrival > context_.lease() + 3 * context_.beat();
}

/// Deals with the first that waits, or makes the route busy.
void Routes::step(const std::string& name, Route& route) {
  const Journey::Pointer journey = route.waiting.front();
  if (membership_.is_overdue() && !context_.services.stopping) {
    route.is_busy = true;
    return membership_.refresh(context_.lease(), [this, name] { context_.soon([this, name] { resume(name); }); });
  }
  if (takes_name_over(*journey)) journeys_.forget_failure_to_open(*journey);
  if (const std::string* own = holdings_.lease_of(name)) return send_first(route, std::string(*own));
  const bool is_valkey_away = !membership_.trouble().empty();
  if (!route.lease.empty() && route.lease != journey->stale && (!route.is_doubted || is_valkey_away) &&
      membership_.find(instance_in(route.lease)) != nullptr) {
    return send_first(route, std::string(route.lease));
  }
  if (is_valkey_away && journey->call.naming == Naming::if_alive) {
    return journeys_.run_here(*journey);
  }
  route.is_busy = true;
  const bool is_first_use = makes_workspace(journey->call) && !journey->call.opens();
  if (!is_first_use || membership_.self().is_draining || journeys_.has_failed_to_open(*journey)) {
    return look_up(name, journey);
  }
  holdings_.claim(name, journey->stale, false, [=, this](const Finding& finding) { hear(name, journey, finding); });
}

void Routes::send_first(Route& route, const std::string& lease) {
  const Journey::Pointer journey = route.waiting.front();
  const std::string instance = instance_in(lease);
  if (instance != context_.services.instance) {
    route.waiting.pop_front();
    journey->lease = lease;
    return uplinks_.to(*membership_.find(instance)).carry(journey);
  }
  route.lease.clear();
  if (holdings_.serve(*journey->connection, journey->call, journey->name, lease)) return journeys_.end(*journey);
  journey->stale = lease;
}

void Routes::look_up(const std::string& name, const Journey::Pointer& journey) {
  ledger_.ask(scripts::find_lease, {name, journey->stale, ""}, Clock::now() + context_.valkey_patience(),
              [=, this](const Valkey::Answer& answer) { hear(name, journey, Finding::in(answer)); });
}

void Routes::claim_somewhere(const std::string& name, const Journey::Pointer& journey) {
  placement_.choose(journey, [=, this](const Member* member) {
    if (member == nullptr) return resume(name);
    const auto heard = [=, this, instance = member->instance](const Finding& finding) {
      if (finding.kind == Finding::Kind::declined) journey->declined.insert(instance);
      hear(name, journey, finding);
    };
    const bool needs_room = journey->call.opens();
    if (member->instance == context_.services.instance) return holdings_.claim(name, "", needs_room, heard);
    uplinks_.to(*member).ask(Topic::claim, Fields().text(name).text("").number(needs_room ? 1 : 0),
                             [heard](FieldReader* fields) {
                               heard(fields != nullptr ? Finding::read(*fields) : Finding{Finding::Kind::declined});
                             });
  });
}

void Routes::hear(const std::string& name, const Journey::Pointer& journey, const Finding& finding) {
  using Kind = Finding::Kind;
  Route& route = routes_.at(name);
  if (finding.kind == Kind::held || finding.kind == Kind::free) {
    route.lease = finding.record.empty() ? "" : finding.lease;
    route.is_doubted = false;
  }
  if (!finding.record.empty() && instance_in(finding.lease) != context_.services.instance) {
    membership_.note(Member::from(finding.record));
  }
  if (journey->is_over) return resume(name);

  if (finding.kind == Kind::held && finding.record.empty()) {
    meet_dead_node(*journey, finding.lease, "its node has left the cluster");
  } else if (finding.kind == Kind::free) {
    const bool may_make = journey->call.opens() || !journeys_.has_failed_to_open(*journey);
    if (may_make && makes_workspace(journey->call)) return claim_somewhere(name, journey);
    meet_no_workspace(*journey);
  } else if (finding.kind == Kind::unsettled && !has_waited_too_long(*journey)) {
    route.is_busy = false;
    return pause(name, route);
  } else if (finding.kind == Kind::unsettled || finding.kind == Kind::failed) {
    const std::string cause = finding.cause.empty() ? "Valkey has not yet heard from every node" : finding.cause;
    const Error error = not_begun("cannot tell which node has the workspace: " + cause);
    for (const Journey::Pointer& failed : std::exchange(route.waiting, {})) journeys_.fail(*failed, RpcError(error));
  }
  resume(name);
}

void Routes::meet_no_workspace(Journey& journey) {
  if (makes_workspace(journey.call)) {
    return journeys_.fail(journey, RpcError(Error::ended({.reason = "closed"}, "it could not be opened")));
  }
  journey.is("workspace.close") ? journeys_.succeed(journey, journey.has_ended_lease) : journeys_.run_here(journey);
}

void Routes::meet_dead_node(Journey& journey, const std::string& lease, const std::string& cause) {
  if (takes_name_over(journey)) {
    journey.stale = lease;
    journey.has_ended_lease = true;
  } else if (does_without_workspace(journey)) {
    journeys_.run_here(journey);
  } else {
    journeys_.fail(journey, RpcError(lost_with_node(cause)));
  }
}

bool Routes::may_go_on(Journey& journey, const Setback& setback) {
  using Kind = Setback::Kind;
  Route& route = routes_[journey.name];
  const std::string lease = std::exchange(journey.lease, {});
  if (setback.kind == Kind::bounced) {
    journey.stale = lease;
    if (route.lease == lease) route.lease.clear();
  } else if (takes_name_over(journey) && setback.kind != Kind::gone && !has_waited_too_long(journey)) {
    // Its node may live, so it is for Valkey to say that the lease is void.
    pause(journey.name, route);
  } else if (setback.kind == Kind::gone || only_lets_go(journey)) {
    meet_dead_node(journey, lease, setback.cause);
  } else {
    journeys_.fail(journey, RpcError(lost_with_node(setback.cause)));
  }
  return !journey.is_over;
}

void Routes::put_back(const std::vector<Journey::Pointer>& journeys) {
  for (const Journey::Pointer& journey : std::views::reverse(journeys))
    routes_[journey->name].waiting.push_front(journey);
  for (const Journey::Pointer& journey : journeys) go_on(journey->name);
}

void Routes::doubt(const std::string& instance) {
  for (auto& [name, route] : routes_) route.is_doubted = route.is_doubted || route.lease.starts_with(instance);
}

}  // namespace koine::cluster
