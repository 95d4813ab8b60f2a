#pragma once

#include <netinet/in.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace koine::gateway {

/// An address and port of IPv4 or IPv6.
struct Endpoint {
  /// One of IPv4 is mapped into IPv6.
  std::array<std::uint8_t, 16> host{};
  std::uint16_t port = 0;

  /// Empty for any other family.
  static std::optional<Endpoint> of(const sockaddr_in6& address);

  [[nodiscard]] int family() const;
  /// Four bytes or sixteen.
  [[nodiscard]] std::span<const std::uint8_t> host_bytes() const;
  // As the system calls of these names.
  [[nodiscard]] int bind(int socket) const;
  [[nodiscard]] int connect(int socket) const;

  bool operator==(const Endpoint&) const = default;
};

/// An option of the level SOL_SOCKET, or -1.
int socket_option(int socket, int name);

/// Where a guest's packets may go.
class Policy {
 public:
  enum class Verdict : std::uint8_t { stays_inside, goes_out, refused };

  Policy(std::vector<std::uint16_t> closed_ports, std::vector<std::uint16_t> cluster_ports);

  [[nodiscard]] Verdict judge(const Endpoint& peer) const;

 private:
  const std::vector<std::uint16_t> closed_ports_;
  const std::vector<std::uint16_t> cluster_ports_;
  /// They may be on the machine's loopback.
  std::vector<Endpoint> name_servers_;
};

}  // namespace koine::gateway
