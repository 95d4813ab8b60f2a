#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "clients/cli/base/waiting.h"

namespace koine::cli {

/// Bytes to and from the daemon. Both calls throw Interrupted and TimedOut, and a read that did can be repeated.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Gives 0 once the connection has ended, however it did.
  virtual std::size_t read_some(std::span<char> buffer, Deadline deadline) = 0;
  /// Drops the bytes if the connection has ended: the next read then finds the daemon's last words, or that end.
  virtual void write(std::string_view bytes, Deadline deadline) = 0;
};

}  // namespace koine::cli
