#include "worker/gateway/streams.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstring>

namespace koine::gateway {
namespace {

std::vector<sock_filter> filter_for(const Endpoint& peer) {
  std::vector<sock_filter> steps;
  const auto load = [&](int size, int offset) {
    steps.push_back(BPF_STMT(static_cast<std::uint16_t>(BPF_LD | BPF_ABS | size), static_cast<std::uint32_t>(offset)));
  };
  const auto require = [&](std::uint32_t value) {
    steps.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ, value, 1, 0));
    steps.push_back(BPF_STMT(BPF_RET | BPF_K, 0));
  };
  const bool is_four = peer.family() == AF_INET;
  load(BPF_B, SKF_NET_OFF);
  steps.push_back(BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, 4));
  require(is_four ? 4 : 6);
  const int source_address = SKF_NET_OFF + (is_four ? 12 : 8);
  const auto host = peer.host_bytes();
  for (int offset = 0; offset < std::ssize(host); offset += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, &host[offset], sizeof word);
    load(BPF_W, source_address + offset);
    require(ntohl(word));
  }
  load(BPF_H, 0);
  require(peer.port);
  steps.push_back(BPF_STMT(BPF_RET | BPF_K, ~0U));
  return steps;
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

int socket_option(int socket, int name) {
  int value = -1;
  socklen_t size = sizeof value;
  getsockopt(socket, SOL_SOCKET, name, &value, &size);
  return value;
}

bool is_tied_to(int socket, const Endpoint& peer) {
  const std::vector<sock_filter> wanted = filter_for(peer);
  std::vector<sock_filter> found(wanted.size());
  // This option counts steps, not bytes.
  auto count = static_cast<socklen_t>(found.size());
  return getsockopt(socket, SOL_SOCKET, SO_GET_FILTER, found.data(), &count) == 0 &&
         std::memcmp(found.data(), wanted.data(), wanted.size() * sizeof(sock_filter)) == 0;
}

control::Descriptor make_tied_socket(int original, const Endpoint& peer) {
  const int family = socket_option(original, SO_DOMAIN);
  control::Descriptor tied(socket(family, SOCK_STREAM | SOCK_CLOEXEC, IPPROTO_TCP));
  std::vector<sock_filter> steps = filter_for(peer);
  const sock_fprog filter{.len = static_cast<unsigned short>(steps.size()), .filter = steps.data()};
  if (tied.get() < 0 || setsockopt(tied.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) != 0 ||
      !turn_on(tied.get(), SO_LOCK_FILTER) || !bind_for_good(tied.get(), family)) {
    return {};
  }
  copy_options(original, tied.get());
  return tied;
}

}  // namespace koine::gateway
