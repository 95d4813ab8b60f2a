#pragma once

#include <optional>
#include <string>

#include "clients/cli/base/options.h"
#include "protocol/address.h"

namespace koine::cli {

/// A daemon that the user named, and what it takes to get in.
struct Endpoint {
  Address address;
  /// Empty for a Unix socket.
  std::string token{};
  std::optional<std::string> ca_file{};
  std::optional<std::string> workspace{};
};

/// From --connect or KOINE_ADDRESS; nothing for the default address or a private daemon. Throws UsageError.
std::optional<Address> chosen_address(const Options& options);

/// Throws UsageError.
Endpoint endpoint_at(Address address, const Options& options);

inline bool is_web(const Address& address) {
  return address.transport == Address::Transport::http || address.transport == Address::Transport::websocket;
}

}  // namespace koine::cli
