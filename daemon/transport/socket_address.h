#pragma once

#include <sys/socket.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "protocol/address.h"

namespace koine {

/// Where one socket is, or is to be.
class SocketAddress {
 public:
  /// Every address that its host stands for. Throws Error, which says that one cannot do `purpose` there.
  static std::vector<SocketAddress> resolve(const Address& address, std::string_view purpose = "listen on");
  static SocketAddress of(int descriptor);
  static SocketAddress peer_of(int descriptor);
  /// An IP address in numbers, with no port.
  static std::optional<SocketAddress> parse(const std::string& host);

  [[nodiscard]] bool is_unix() const { return storage_.ss_family == AF_UNIX; }
  [[nodiscard]] bool is_ipv6() const { return storage_.ss_family == AF_INET6; }
  [[nodiscard]] bool is_loopback() const;
  /// A path, HOST:PORT or [HOST]:PORT, in numbers.
  [[nodiscard]] std::string text() const;
  /// In numbers. An IPv4 address is written as such, even where it came on an IPv6 socket.
  [[nodiscard]] std::string host() const;
  /// What tells one client from another: its host, or in IPv6 the /64 within which it may choose freely.
  [[nodiscard]] std::string source() const;

  /// A listening TCP socket, or -1 with the cause in errno.
  [[nodiscard]] int listen() const;
  /// One of the daemon's own that has begun to connect, and never waits. Or -1 with the cause in errno.
  [[nodiscard]] int connect() const;

 private:
  sockaddr_storage storage_{};
  socklen_t size_ = sizeof storage_;
};

/// Makes a TCP socket send at once, and fail where its peer is unreachable or reads nothing for `patience`.
void tune_tcp(int descriptor, std::chrono::milliseconds patience);

}  // namespace koine
