#pragma once

#include <deque>
#include <string>
#include <unordered_map>

#include "daemon/cluster/placement.h"

namespace koine::cluster {

/// Brings each request for a named workspace to the node that has its lease, in order of arrival. It remembers the
/// leases, so Valkey is asked only when a name is new, or its node has turned a request down.
class Routes {
 public:
  Routes(Context& context, Ledger& ledger, Membership& membership, Holdings& holdings, Journeys& journeys,
         Uplinks& uplinks, Placement& placement)
      : context_(context),
        ledger_(ledger),
        membership_(membership),
        holdings_(holdings),
        journeys_(journeys),
        uplinks_(uplinks),
        placement_(placement) {}

  void take(Connection& connection, CheckedCall& call);
  /// Whether it is to be put back. If not, it is answered.
  bool may_go_on(Journey& journey, const Setback& setback);
  /// They go ahead of those that wait.
  void put_back(const std::vector<Journey::Pointer>& journeys);
  /// The leases of that instance are looked up again before their next use.
  void doubt(const std::string& instance);

 private:
  struct Route {
    std::deque<Journey::Pointer> waiting;
    /// Another node's, or this one's for the moment before it is used.
    std::string lease;
    bool is_doubted = false;
    /// Until `resume`.
    bool is_busy = false;
  };

  void go_on(const std::string& name);
  void step(const std::string& name, Route& route);
  void send_first(Route& route, const std::string& lease);
  void look_up(const std::string& name, const Journey::Pointer& journey);
  void claim_somewhere(const std::string& name, const Journey::Pointer& journey);
  void hear(const std::string& name, const Journey::Pointer& journey, const Finding& finding);
  void meet_dead_node(Journey& journey, const std::string& lease, const std::string& cause);
  void meet_no_workspace(Journey& journey);
  void pause(const std::string& name, Route& route);
  void resume(const std::string& name);
  [[nodiscard]] bool has_waited_too_long(const Journey& journey) const;

  Context& context_;
  Ledger& ledger_;
  Membership& membership_;
  Holdings& holdings_;
  Journeys& journeys_;
  Uplinks& uplinks_;
  Placement& placement_;
  std::unordered_map<std::string, Route> routes_;
};

/// Whether it only cancels or releases something, and so has nothing to do where its workspace has ended.
bool only_lets_go(const Journey& journey);

}  // namespace koine::cluster
