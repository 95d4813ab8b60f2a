#pragma once

#include <functional>
#include <string>

#include "daemon/process/settings.h"
#include "daemon/session/cluster.h"

namespace koine {

class NetworkContext;
class Tokens;

/// This daemon as one node of a cluster. These are for the loop's thread.
class ClusterNode : public Cluster {
 public:
  /// Throws Error for settings that cannot work.
  static void check(const Settings& settings, bool has_listener);
  /// It takes the links of other nodes from `network`, and is never destroyed.
  static ClusterNode& make(NetworkContext& network, const Tokens& tokens);

  /// Runs `joined` once Valkey has it as a member. `ousted` runs, then or later, where another node has its name.
  virtual void join(std::function<void()> joined, std::function<void()> ousted) = 0;
  /// Takes no more workspaces, and runs `done` once its work has finished or its time is up. False, and no call, where
  /// it has not joined or is draining already.
  virtual bool drain(std::function<void()> done) = 0;
};

}  // namespace koine
