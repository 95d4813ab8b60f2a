#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>

#include "clients/cli/base/descriptor.h"
#include "clients/cli/base/invocation.h"
#include "clients/cli/link/stream.h"

namespace koine::cli {

/// A `koined` that serves this command alone. It never outlives this object.
class PrivateDaemon {
 public:
  struct Ending {
    /// As a shell would give it.
    int status = 0;
    /// The signal that killed it, or 0.
    int signal = 0;
  };

  /// Throws Unreachable.
  explicit PrivateDaemon(const Invocation& invocation);
  PrivateDaemon(const PrivateDaemon&) = delete;
  /// Gives a daemon that still runs a few seconds for its exit hooks, and then kills it.
  ~PrivateDaemon();

  [[nodiscard]] std::unique_ptr<Stream> connect() const;

  /// Lets scripts' timers and threads end, and exit hooks run. Throws Interrupted or TimedOut.
  Ending finish(Deadline deadline);

 private:
  Ending await_end(Deadline deadline);
  bool reap(int flags);

  std::optional<Descriptor> socket_;
  pid_t process_ = 0;
  std::optional<Ending> ending_;
};

}  // namespace koine::cli
