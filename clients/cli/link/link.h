#pragma once

#include <memory>
#include <string>

#include "clients/cli/base/invocation.h"
#include "clients/cli/link/channel.h"
#include "clients/cli/link/private_daemon.h"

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
};

/// Reaches the daemon that the user named, or the default one, or starts one. Throws Unreachable or UsageError.
Link open_link(const Invocation& invocation, Deadline deadline);

}  // namespace koine::cli
