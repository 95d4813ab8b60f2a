#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>

#include "daemon/cluster/membership.h"
#include "daemon/session/checked_call.h"

namespace koine::cluster {

class Uplink;

/// A request of one of this node's clients, from when the cluster takes it until it runs here or has its answer.
struct Journey {
  using Pointer = std::shared_ptr<Journey>;

  std::shared_ptr<Connection> connection;
  CheckedCall call;
  /// The name of its workspace's lease. Empty where it needs none.
  std::string name{};
  Clock::time_point arrival = Clock::now();

  /// While another node has it.
  std::shared_ptr<Uplink> uplink{};
  /// The one under which it was sent, and one that has proved to be void.
  std::string lease{};
  std::string stale{};
  /// The instances that had no room for its workspace.
  std::set<std::string> declined{};
  /// The stale one was that of a dead node, so its workspace still counted as there.
  bool has_ended_lease = false;
  bool is_cancelled = false;
  bool is_over = false;

  std::optional<Timers::Ticket> deadline{};
  std::list<Pointer>::iterator place{};

  [[nodiscard]] bool is(std::string_view method) const { return call.method->spec.name == method; }
};

/// Keeps each connection's journeys, and ends them.
class Journeys {
 public:
  /// Hears that a connection has hung up, and again when it has no journey left.
  using Parting = std::function<void(Connection& connection, bool is_last)>;

  Journeys(Context& context, const Membership& membership, Parting parting)
      : context_(context), membership_(membership), parting_(std::move(parting)) {}

  /// Takes the call, unless it throws.
  Journey::Pointer begin(Connection& connection, CheckedCall& call, std::string name = {});

  // Each of these does nothing for one that is over.
  /// It has been started on this node.
  void end(Journey& journey);
  void run_here(Journey& journey);
  /// With the reply from the node at the other end of `source`.
  void finish(Journey& journey, std::string_view reply, std::uint64_t source);
  void succeed(Journey& journey, const Value& result);
  void fail(Journey& journey, RpcError error);

  bool cancel(const Connection& connection, const Value& id);
  /// Fails those that no other node has yet.
  void expel(const Connection& connection, const Error& reason);
  /// Whether the connection's last `workspace.open` of that name reached no node. The requests that it sent behind
  /// that must not make a workspace in the common process.
  [[nodiscard]] bool has_failed_to_open(const Journey& journey) const;
  void forget_failure_to_open(const Journey& journey);

 private:
  struct Client {
    std::list<Journey::Pointer> journeys;
    std::deque<std::string> unopened;
    bool has_hung_up = false;
  };

  void hear_of_hang_up(Connection& connection);
  void pass_deadline(Journey& journey, milliseconds timeout);
  void deliver(Journey& journey, std::string reply, std::uint64_t source);

  Context& context_;
  const Membership& membership_;
  const Parting parting_;
  std::unordered_map<const Connection*, Client> clients_;
};

/// For a request that was stopped before it began.
RpcError stopped_early(const Error& reason);

}  // namespace koine::cluster
