#pragma once

#include "daemon/cluster/routes.h"
#include "protocol/envelope.h"

namespace koine::cluster {

/// Tells from a request of one of this node's clients which node it is for, and sends it on its way.
class Dispatcher {
 public:
  Dispatcher(Context& context, Ledger& ledger, Membership& membership, Holdings& holdings);

  /// These two are as in `Cluster`, and take the lock where they need it.
  bool take(Connection& connection, CheckedCall& call);
  void pass_answer(const Connection& connection, const RpcResponse& answer);

  bool cancel(const Connection& connection, const Value& id) { return journeys_.cancel(connection, id); }
  void expel(const Connection& connection, const Error& reason);
  /// Tells the nodes on which something stands in for it.
  void tell_all(Topic topic, const Connection& connection, std::string_view rest = {});
  void hear_of_departure(const Member& member);
  void beat() { uplinks_.beat(); }
  /// Whether any connection that is open has had a request on another node.
  [[nodiscard]] bool has_clients() const;

 private:
  bool take_unsubscribe(Connection& connection, CheckedCall& call);
  void send_to(const std::string& instance, const Journey::Pointer& journey);
  void open_made_up(const Journey::Pointer& journey);
  void take_back(const std::vector<Journey::Pointer>& journeys, const Setback& setback);
  void meet_dead_node(Journey& journey, const std::string& cause);

  Context& context_;
  Membership& membership_;
  Holdings& holdings_;
  Journeys journeys_;
  Uplinks uplinks_;
  Placement placement_;
  Routes routes_;
  /// By instance, the journeys that wait to hear whether that is a member.
  std::unordered_map<std::string, std::vector<Journey::Pointer>> unknown_;
};

}  // namespace koine::cluster
