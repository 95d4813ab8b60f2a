#pragma once

#include <poll.h>

#include <list>
#include <memory>
#include <span>
#include <vector>

#include "worker/control/descriptor.h"
#include "worker/gateway/endpoint.h"

namespace koine::gateway {

/// Relays UDP, since no filter governs where a socket sends. A socket inside the guest's network stands in for each
/// peer. Past a bound, those that were used longest ago go.
class Datagrams {
 public:
  /// The guest's network namespace.
  explicit Datagrams(control::Descriptor network) : network_(std::move(network)) {}

  /// From now on what the guest sends to that peer is passed on. Gives 0, or why it cannot be as an errno.
  int admit(const Endpoint& peer);
  /// Adds what `relay` waits for.
  void watch(std::vector<pollfd>& sockets) const;
  void relay(std::span<const pollfd> sockets);

 private:
  struct StandIn {
    Endpoint peer;
    control::Descriptor inside;
  };

  /// Between one socket of the guest's and one peer.
  struct Flow {
    std::shared_ptr<StandIn> stand_in;
    sockaddr_in6 guest;
    control::Descriptor outside;
  };

  [[nodiscard]] control::Descriptor make_socket_inside(int family) const;
  void pass_out(const std::shared_ptr<StandIn>& stand_in);

  const control::Descriptor network_;
  /// Both with the latest first.
  std::list<std::shared_ptr<StandIn>> stand_ins_;
  std::list<Flow> flows_;
  std::vector<char> packet_ = std::vector<char>(std::size_t{64} << 10U);
};

}  // namespace koine::gateway
