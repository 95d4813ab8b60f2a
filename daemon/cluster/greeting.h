#pragma once

#include <memory>
#include <optional>
#include <string>

#include "daemon/cluster/context.h"

namespace koine::cluster {

// Two nodes show each other the main token by a keyed hash of it, so the token itself never travels. These need no
// lock.

/// Throws where the address is plain `tcp:` beyond loopback, and the settings do not allow that.
void check_advertised(const Address& address, const Settings& settings);

struct Dialled {
  /// Null where it failed.
  std::shared_ptr<Wire> wire{};
  /// Nothing listens there, or another instance does.
  bool is_gone = false;
  std::string cause{};
};

/// Connects to that instance and greets it. Waits for up to a lease.
Dialled dial(const Context& context, const Address& address, const std::string& instance);

/// The same, but it leaves no link behind, so the instance may be this one.
Dialled try_reaching(const Context& context, const Address& address, const std::string& instance);

struct Greeted {
  std::string reply;
  /// The caller's instance. Empty where it wants another than this one.
  std::string from;
};

/// Empty where the caller is no node of this cluster.
std::optional<Greeted> answer_greeting(const Context& context, const Value& params);

}  // namespace koine::cluster
