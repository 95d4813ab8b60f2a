#include "daemon/transport/socket_address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>

#include "host/process/descriptors.h"
#include "kobject/error.h"

namespace koine {
namespace {

void set_option(int descriptor, int level, int name, int value) {
  setsockopt(descriptor, level, name, &value, sizeof value);
}

}  // namespace

std::vector<SocketAddress> SocketAddress::resolve(const Address& address, std::string_view purpose) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int problem = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &wanted, &first);
  if (problem != 0)
    throw Error(Fault::invalid, "cannot " + std::string(purpose) + " " + address.text + ": " + gai_strerror(problem));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  std::vector<SocketAddress> all;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    SocketAddress one;
    one.size_ = found->ai_addrlen;
    std::memcpy(&one.storage_, found->ai_addr, one.size_);
    if (std::ranges::count(all, one.text(), &SocketAddress::text) == 0) all.push_back(one);
  }
  return all;
}

SocketAddress SocketAddress::of(int descriptor) {
  SocketAddress own;
  getsockname(descriptor, reinterpret_cast<sockaddr*>(&own.storage_), &own.size_);
  return own;
}

SocketAddress SocketAddress::peer_of(int descriptor) {
  SocketAddress peer;
  getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer.storage_), &peer.size_);
  return peer;
}

std::optional<SocketAddress> SocketAddress::parse(const std::string& host) {
  SocketAddress found;
  found.storage_.ss_family = host.find(':') == std::string::npos ? AF_INET : AF_INET6;
  void* const number = found.is_ipv6() ? static_cast<void*>(&reinterpret_cast<sockaddr_in6&>(found.storage_).sin6_addr)
                                       : &reinterpret_cast<sockaddr_in&>(found.storage_).sin_addr;
  return inet_pton(found.storage_.ss_family, host.c_str(), number) == 1 ? std::optional(found) : std::nullopt;
}

bool SocketAddress::is_loopback() const {
  if (is_ipv6()) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(storage_).sin6_addr);
  }
  return storage_.ss_family == AF_INET &&
         ntohl(reinterpret_cast<const sockaddr_in&>(storage_).sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

std::string SocketAddress::text() const {
  if (is_unix()) return reinterpret_cast<const sockaddr_un&>(storage_).sun_path;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(reinterpret_cast<const sockaddr*>(&storage_), size_, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  const std::string name = host.data();
  return (is_ipv6() ? '[' + name + ']' : name) + ':' + port.data();
}

std::string SocketAddress::host() const {
  constexpr std::string_view mapped = "::ffff:";
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(reinterpret_cast<const sockaddr*>(&storage_), size_, host.data(), host.size(), nullptr, 0,
              NI_NUMERICHOST);
  const std::string name = host.data();
  return name.starts_with(mapped) && name.find('.') != std::string::npos ? name.substr(mapped.size()) : name;
}

std::string SocketAddress::source() const {
  const in6_addr& number = reinterpret_cast<const sockaddr_in6&>(storage_).sin6_addr;
  if (!is_ipv6() || IN6_IS_ADDR_V4MAPPED(&number)) return host();
  SocketAddress network = *this;
  std::ranges::fill(std::span(reinterpret_cast<sockaddr_in6&>(network.storage_).sin6_addr.s6_addr).subspan(8), 0);
  return network.host();
}

int SocketAddress::listen() const {
  const int descriptor = socket(storage_.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return -1;
  set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 1);
  if (is_ipv6()) set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, 1);
  if (bind(descriptor, reinterpret_cast<const sockaddr*>(&storage_), size_) == 0 &&
      ::listen(descriptor, SOMAXCONN) == 0) {
    return descriptor;
  }
  const int cause = errno;
  close(descriptor);
  errno = cause;
  return -1;
}

int SocketAddress::connect() const {
  const int descriptor =
      open_own([this] { return socket(storage_.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); });
  if (descriptor < 0) return -1;
  if (::connect(descriptor, reinterpret_cast<const sockaddr*>(&storage_), size_) == 0 || errno == EINPROGRESS) {
    return descriptor;
  }
  const int cause = errno;
  close_own(descriptor);
  errno = cause;
  return -1;
}

void tune_tcp(int descriptor, std::chrono::milliseconds patience) {
  const int probe_seconds = std::max(1, static_cast<int>(patience.count() / 4000));
  set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(descriptor, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, probe_seconds);
  set_option(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, probe_seconds);
  set_option(descriptor, IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(patience.count()));
}

}  // namespace koine
