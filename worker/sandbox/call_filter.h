#pragma once

#include <linux/filter.h>

#include <vector>

#include "worker/control/descriptor.h"

namespace koine::sandbox {

/// The system calls that a guest may make. A template compiles it once. All of it throws Error.
class CallFilter {
 public:
  explicit CallFilter(bool has_gateway);

  /// The keeper must be tracing this process. With a gateway, gives the descriptor at which that hears of calls.
  [[nodiscard]] control::Descriptor apply() const;

 private:
  const bool has_gateway_;
  std::vector<sock_filter> known_calls_;
  std::vector<sock_filter> conditions_;
};

}  // namespace koine::sandbox
