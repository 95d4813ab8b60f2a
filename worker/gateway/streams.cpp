#include "worker/gateway/streams.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>

#include "worker/control/messages.h"

namespace koine::gateway {
namespace {

std::uint64_t network_cookie(int socket) {
  std::uint64_t cookie = 0;
  socklen_t size = sizeof cookie;
  getsockopt(socket, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size);
  return cookie;
}

bool turn_on(int socket, int name) {
  constexpr int yes = 1;
  return setsockopt(socket, SOL_SOCKET, name, &yes, sizeof yes) == 0;
}

/// A socket that was bound to a port by its number can never be bound again, so the guest takes no server's port.
bool bind_for_good(int socket, int family) {
  const control::Descriptor finder(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in6 any{.sin6_family = static_cast<sa_family_t>(family)};
  auto* const address = reinterpret_cast<sockaddr*>(&any);
  socklen_t size = sizeof any;
  return bind(finder.get(), address, size) == 0 && getsockname(finder.get(), address, &size) == 0 &&
         turn_on(finder.get(), SO_REUSEADDR) && turn_on(socket, SO_REUSEADDR) && bind(socket, address, size) == 0;
}

/// Those that clients set before they connect.
void copy_options(int from, int to) {
  for (const auto& [level, name] : {std::pair<int, int>{SOL_SOCKET, SO_KEEPALIVE},
                                    {SOL_SOCKET, SO_LINGER},
                                    {SOL_SOCKET, SO_RCVTIMEO},
                                    {SOL_SOCKET, SO_SNDTIMEO},
                                    {SOL_TCP, TCP_NODELAY},
                                    {SOL_TCP, TCP_KEEPIDLE},
                                    {SOL_TCP, TCP_KEEPINTVL},
                                    {SOL_TCP, TCP_KEEPCNT},
                                    {SOL_TCP, TCP_USER_TIMEOUT}}) {
    std::array<char, sizeof(timeval)> value{};
    socklen_t size = value.size();
    if (getsockopt(from, level, name, value.data(), &size) == 0) setsockopt(to, level, name, value.data(), size);
  }
  fcntl(to, F_SETFL, fcntl(from, F_GETFL) & O_NONBLOCK);
}

}  // namespace

bool is_outside(int socket) {
  // The gateway's socket to its sandbox was made in the machine's network.
  return network_cookie(socket) == network_cookie(control::gateway_socket);
}

control::Descriptor make_outside_socket(int original) {
  const int family = socket_option(original, SO_DOMAIN);
  control::Descriptor outside(socket(family, SOCK_STREAM | SOCK_CLOEXEC, IPPROTO_TCP));
  if (outside.get() < 0 || !bind_for_good(outside.get(), family)) return {};
  copy_options(original, outside.get());
  return outside;
}

int begin_connecting(int socket, const Endpoint& peer) {
  const int flags = fcntl(socket, F_GETFL);
  fcntl(socket, F_SETFL, flags | O_NONBLOCK);
  const int failure = peer.connect(socket) == 0 ? 0 : errno;
  fcntl(socket, F_SETFL, flags);
  return failure;
}

bool blocks(int socket) { return (fcntl(socket, F_GETFL) & O_NONBLOCK) == 0; }

}  // namespace koine::gateway
