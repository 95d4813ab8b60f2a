#pragma once

#include <cstdint>
#include <unordered_set>

#include "worker/keeper/descendants.h"

namespace koine {

/// In a worker: from now on each fork, its descendants' too, waits for the keeper's ForkGate. Throws Error.
void submit_forks_to_gate();

/// The limit `processes`: a fork past it fails with EAGAIN. RLIMIT_NPROC would count threads and the user's other
/// processes, and exempt root. The keeper traces the processes, since the wait for a seccomp notification ends at any
/// signal, and a shell's fork would then fail with EINTR.
class ForkGate {
 public:
  /// Throws Error where the system allows no tracing.
  ForkGate(std::int64_t most_processes, int worker, Descendants& descendants);

  /// Takes all that `waitpid` gives, and lets a thread that has stopped go on.
  void hear(int thread, int status);

 private:
  const std::int64_t most_processes_;
  Descendants& descendants_;
  /// The threads that were let through, and whose children may not be listed yet.
  std::unordered_set<int> forking_;
};

}  // namespace koine
