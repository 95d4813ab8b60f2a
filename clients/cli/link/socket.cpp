#include "clients/cli/link/socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "clients/cli/base/failure.h"
#include "protocol/address.h"

namespace koine::cli {
namespace {

Unreachable no_daemon(const Address& address, const std::string& cause) {
  return Unreachable("no daemon at " + address.text + ": " + cause);
}

void switch_on(const Descriptor& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

Descriptor connect_locally(const Address& address) {
  sockaddr_un name{.sun_family = AF_UNIX};
  if (address.path.size() >= sizeof name.sun_path) throw no_daemon(address, "the path is too long for a socket");
  address.path.copy(name.sun_path, address.path.size());
  // Blocking, so that it waits its turn where the daemon's backlog is full.
  auto socket = Descriptor::adopt(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(socket.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0) {
    check_interrupt();
    throw no_daemon(address, std::strerror(errno));
  }
  return socket;
}

/// Gives the error number, or 0.
int try_to_connect(const Descriptor& socket, const addrinfo& candidate, Deadline deadline) {
  if (connect(socket.get(), candidate.ai_addr, candidate.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  wait_for(socket.get(), POLLOUT, deadline);
  int problem = 0;
  socklen_t size = sizeof problem;
  getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &problem, &size);
  return problem;
}

Descriptor connect_remotely(const Address& address, Deadline deadline) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  int problem = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (problem != 0) throw no_daemon(address, gai_strerror(problem));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> candidates(found, freeaddrinfo);
  for (const addrinfo* candidate = found; candidate != nullptr; candidate = candidate->ai_next) {
    auto socket = Descriptor::adopt(::socket(candidate->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    problem = try_to_connect(socket, *candidate, deadline);
    if (problem != 0) continue;
    switch_on(socket, IPPROTO_TCP, TCP_NODELAY);
    switch_on(socket, SOL_SOCKET, SO_KEEPALIVE);
    return socket;
  }
  throw no_daemon(address, std::strerror(problem));
}

}  // namespace

Descriptor connect_to(const Address& address, Deadline deadline) {
  return address.transport == Address::Transport::unix_socket ? connect_locally(address)
                                                              : connect_remotely(address, deadline);
}

std::optional<uid_t> peer_user(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer.uid;
}

std::size_t SocketStream::read_some(std::span<char> buffer, Deadline deadline) {
  for (;;) {
    wait_for(socket_.get(), POLLIN, deadline);
    const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count >= 0) return count;
    if (errno != EAGAIN) return 0;
  }
}

ssize_t SocketStream::send_some(std::string_view bytes) {
  iovec piece{.iov_base = const_cast<char*>(bytes.data()), .iov_len = bytes.size()};
  msghdr message{.msg_iov = &piece, .msg_iovlen = 1};
  std::vector<char> control;
  if (!enclosed_.empty()) {
    std::vector<int> numbers(enclosed_.size());
    std::ranges::transform(enclosed_, numbers.begin(), &Descriptor::get);
    const std::size_t size = numbers.size() * sizeof(int);
    control.resize(CMSG_SPACE(size));
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* const header = CMSG_FIRSTHDR(&message);
    *header = {.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), numbers.data(), size);
  }
  const ssize_t count = sendmsg(socket_.get(), &message, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count > 0) enclosed_.clear();
  return count;
}

void SocketStream::write(std::string_view bytes, Deadline deadline) {
  while (!bytes.empty()) {
    const ssize_t count = send_some(bytes);
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {
      wait_for(socket_.get(), POLLOUT, deadline);
    } else {
      return;
    }
  }
}

}  // namespace koine::cli
