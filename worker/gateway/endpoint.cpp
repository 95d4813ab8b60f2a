#include "worker/gateway/endpoint.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "worker/control/descriptor.h"

namespace koine::gateway {
namespace {

constexpr std::array<std::uint8_t, 12> mapped_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

int call_with(const Endpoint& place, int socket, int (*call)(int, const sockaddr*, socklen_t)) {
  sockaddr_in four{.sin_family = AF_INET, .sin_port = htons(place.port)};
  sockaddr_in6 six{.sin6_family = AF_INET6, .sin6_port = htons(place.port)};
  std::memcpy(&four.sin_addr, &place.host[mapped_prefix.size()], sizeof four.sin_addr);
  std::memcpy(&six.sin6_addr, place.host.data(), sizeof six.sin6_addr);
  const bool is_four = place.family() == AF_INET && socket_option(socket, SO_DOMAIN) == AF_INET;
  return is_four ? call(socket, reinterpret_cast<const sockaddr*>(&four), sizeof four)
                 : call(socket, reinterpret_cast<const sockaddr*>(&six), sizeof six);
}

/// An address of all zeros leads there too.
bool is_loopback(const Endpoint& peer) {
  const auto bytes = peer.host_bytes();
  if (peer.family() == AF_INET) return bytes[0] == 127 || bytes[0] == 0;
  return std::ranges::count(bytes.first(15), 0) == 15 && bytes[15] <= 1;
}

/// Link-local, where clouds keep a machine's credentials, or multicast.
bool is_for_neighbours(const Endpoint& peer) {
  const auto bytes = peer.host_bytes();
  if (peer.family() == AF_INET) return (bytes[0] == 169 && bytes[1] == 254) || bytes[0] >= 224;
  return bytes[0] == 0xff || (bytes[0] == 0xfe && (bytes[1] & 0xc0U) == 0x80);
}

bool may_be_this_machine(Endpoint peer) {
  const control::Descriptor probe(socket(peer.family(), SOCK_DGRAM | SOCK_CLOEXEC, 0));
  peer.port = 0;
  return peer.bind(probe.get()) == 0 || errno != EADDRNOTAVAIL;
}

}  // namespace

std::optional<Endpoint> Endpoint::of(const sockaddr_in6& address) {
  Endpoint place{.port = ntohs(address.sin6_port)};
  if (address.sin6_family == AF_INET6) {
    std::memcpy(place.host.data(), &address.sin6_addr, place.host.size());
  } else if (address.sin6_family == AF_INET) {
    sockaddr_in four{};
    std::memcpy(&four, &address, sizeof four);
    std::ranges::copy(mapped_prefix, place.host.begin());
    std::memcpy(&place.host[mapped_prefix.size()], &four.sin_addr, sizeof four.sin_addr);
  } else {
    return std::nullopt;
  }
  return place;
}

int Endpoint::family() const {
  return std::equal(mapped_prefix.begin(), mapped_prefix.end(), host.begin()) ? AF_INET : AF_INET6;
}

std::span<const std::uint8_t> Endpoint::host_bytes() const {
  return std::span(host).subspan(family() == AF_INET ? mapped_prefix.size() : 0);
}

int Endpoint::bind(int socket) const { return call_with(*this, socket, ::bind); }

int Endpoint::connect(int socket) const { return call_with(*this, socket, ::connect); }

int socket_option(int socket, int name) {
  int value = -1;
  socklen_t size = sizeof value;
  getsockopt(socket, SOL_SOCKET, name, &value, &size);
  return value;
}

Policy::Policy(std::vector<std::uint16_t> closed_ports, std::vector<std::uint16_t> cluster_ports)
    : closed_ports_(std::move(closed_ports)), cluster_ports_(std::move(cluster_ports)) {
  std::ifstream lines("/etc/resolv.conf");
  for (std::string line; std::getline(lines, line);) {
    std::string key;
    std::string host;
    std::istringstream(line) >> key >> host;
    if (host.find(':') == std::string::npos) host.insert(0, "::ffff:");
    Endpoint server{.port = 53};
    if (key == "nameserver" && inet_pton(AF_INET6, host.c_str(), server.host.data()) == 1)
      name_servers_.push_back(server);
  }
}

Policy::Verdict Policy::judge(const Endpoint& peer) const {
  if (std::ranges::count(name_servers_, peer) > 0) return Verdict::goes_out;
  if (is_loopback(peer)) return Verdict::stays_inside;
  const bool is_closed = std::ranges::count(cluster_ports_, peer.port) > 0 ||
                         (std::ranges::count(closed_ports_, peer.port) > 0 && may_be_this_machine(peer));
  return is_closed || is_for_neighbours(peer) ? Verdict::refused : Verdict::goes_out;
}

}  // namespace koine::gateway
