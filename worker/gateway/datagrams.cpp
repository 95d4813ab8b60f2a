#include "worker/gateway/datagrams.h"

#include <sched.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <thread>

namespace koine::gateway {
namespace {

constexpr std::size_t most_sockets = 256;
constexpr int datagram_type = SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK;

control::Descriptor connect_outside(const Endpoint& peer) {
  control::Descriptor outside(socket(peer.family(), datagram_type, 0));
  return outside.get() >= 0 && peer.connect(outside.get()) == 0 ? std::move(outside) : control::Descriptor();
}

/// Moves the first that matches to the front.
template <class Item>
bool bring_forward(std::list<Item>& items, const auto& matches) {
  const auto found = std::ranges::find_if(items, matches);
  if (found == items.end()) return false;
  items.splice(items.begin(), items, found);
  return true;
}

}  // namespace

/// On a thread of its own, since there is no way back from that namespace.
control::Descriptor Datagrams::make_socket_inside(int family) const {
  control::Descriptor inside;
  std::thread([&] {
    if (setns(network_.get(), CLONE_NEWNET) == 0) inside = control::Descriptor(socket(family, datagram_type, 0));
  }).join();
  return inside;
}

int Datagrams::admit(const Endpoint& peer) {
  if (bring_forward(stand_ins_, [&](const auto& known) { return known->peer == peer; })) return 0;
  // A resolver connects only to learn which addresses have a route.
  if (connect_outside(peer).get() < 0) return errno;
  control::Descriptor inside = make_socket_inside(peer.family());
  constexpr int yes = 1;
  setsockopt(inside.get(), SOL_IP, IP_FREEBIND, &yes, sizeof yes);
  setsockopt(inside.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (peer.bind(inside.get()) != 0) return errno;
  stand_ins_.push_front(std::make_shared<StandIn>(peer, std::move(inside)));
  if (stand_ins_.size() > most_sockets) {
    flows_.remove_if([&](const Flow& flow) { return flow.stand_in == stand_ins_.back(); });
    stand_ins_.pop_back();
  }
  return 0;
}

void Datagrams::watch(std::vector<pollfd>& sockets) const {
  for (const auto& stand_in : stand_ins_) sockets.push_back({.fd = stand_in->inside.get(), .events = POLLIN});
  for (const Flow& flow : flows_) sockets.push_back({.fd = flow.outside.get(), .events = POLLIN});
}

void Datagrams::relay(std::span<const pollfd> sockets) {
  for (const pollfd& ready : sockets) {
    if (ready.revents == 0) continue;
    if (bring_forward(stand_ins_, [&](const auto& known) { return known->inside.get() == ready.fd; })) {
      pass_out(stand_ins_.front());
    } else if (bring_forward(flows_, [&](const Flow& flow) { return flow.outside.get() == ready.fd; })) {
      const Flow& flow = flows_.front();
      const ssize_t size = recv(ready.fd, packet_.data(), packet_.size(), 0);
      if (size < 0) continue;
      sendto(flow.stand_in->inside.get(), packet_.data(), size, 0, reinterpret_cast<const sockaddr*>(&flow.guest),
             sizeof flow.guest);
    }
  }
}

void Datagrams::pass_out(const std::shared_ptr<StandIn>& stand_in) {
  sockaddr_in6 guest{};
  socklen_t guest_size = sizeof guest;
  const ssize_t size = recvfrom(stand_in->inside.get(), packet_.data(), packet_.size(), 0,
                                reinterpret_cast<sockaddr*>(&guest), &guest_size);
  if (size < 0) return;
  const auto is_its = [&](const Flow& flow) {
    return flow.stand_in == stand_in && Endpoint::of(flow.guest) == Endpoint::of(guest);
  };
  if (!bring_forward(flows_, is_its)) {
    flows_.push_front({.stand_in = stand_in, .guest = guest, .outside = connect_outside(stand_in->peer)});
    if (flows_.size() > most_sockets) flows_.pop_back();
  }
  send(flows_.front().outside.get(), packet_.data(), size, 0);
}

}  // namespace koine::gateway
