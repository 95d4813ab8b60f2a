#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "host/commons.h"

namespace koine {

class ScriptHost;

namespace peer {
class Link;
}

/// An isolated workspace's side of its link to the daemon. A template makes one, and each child serves with its copy.
/// Never destroyed.
class Service {
 public:
  struct Terms {
    int socket;
    /// As in ProcessWishes.
    bool has_callers_output;
    /// Whether its keeper holds it to limits.
    bool is_watched;
    /// The setting give-up-ms.
    std::chrono::milliseconds give_up;
    /// Runs once the service has opened its own descriptors, before any request.
    std::function<void()> when_connected;
  };

  Service();

  /// The daemon's. Until `serve`, any use of them throws.
  Commons& commons() { return *commons_; }
  /// Does beforehand what it can of `serve`.
  void prepare();
  /// On the thread that forked, after `Engine::adopt_process`. Takes over the log, and ends the process.
  [[noreturn]] void serve(ScriptHost& host, const Terms& terms);

 private:
  std::shared_ptr<peer::Link> link_;
  std::unique_ptr<Commons> commons_;
};

}  // namespace koine
