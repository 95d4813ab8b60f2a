#pragma once

#include <memory>
#include <string>

#include "clients/cli/base/invocation.h"
#include "clients/cli/link/channel.h"
#include "clients/cli/link/private_daemon.h"
#include "clients/cli/link/socket.h"

namespace koine::cli {

/// An open way to a daemon.
struct Link {
  /// Null for a daemon that others share.
  std::unique_ptr<PrivateDaemon> daemon{};
  std::unique_ptr<Channel> channel{};
  /// Where `auth` must come first, its token.
  std::string token{};
  /// Each message is an HTTP POST, with a workspace of its own and nothing but a reply in return.
  bool posts = false;
  /// What `channel` writes to, where that is a shared daemon's Unix socket.
  SocketStream* unix_socket = nullptr;
  /// No address was given, and a daemon answered at the default one.
  bool is_default = false;
};

/// Reaches the daemon that the user named, or the default one, or starts one. Throws Unreachable or UsageError.
Link open_link(const Invocation& invocation, Deadline deadline);

/// Reaches the same daemon only if it is this user's, on a Unix socket, and starts none. Throws as `open_link` does.
Link open_own_link(const Options& options);

}  // namespace koine::cli
