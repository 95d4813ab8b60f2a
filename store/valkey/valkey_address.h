#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace koine {

struct ValkeyAddress {
  struct Server {
    /// An IPv6 address has no brackets here.
    std::string host;
    std::uint16_t port = 0;
  };

  /// The one server or, with `master_name`, the Sentinels that know it.
  std::vector<Server> servers{};
  std::string master_name{};
  bool tls = false;
  /// Empty for the default user.
  std::string user{};
  int database = 0;
  /// As it was written. It holds no password.
  std::string text{};
};

/// Throws std::invalid_argument, with the cause.
ValkeyAddress parse_valkey_address(std::string_view text);

}  // namespace koine
