#pragma once

#include <memory>
#include <optional>
#include <string>

#include "clients/cli/link/stream.h"

namespace koine::cli {

/// Whole messages to and from the daemon. Throws as Stream does.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual void send(const std::string& message, Deadline deadline) = 0;
  /// Gives nothing once the connection has ended.
  virtual std::optional<std::string> receive(Deadline deadline) = 0;
};

std::unique_ptr<Channel> frame_by_lines(std::unique_ptr<Stream> stream);
std::unique_ptr<Channel> frame_by_headers(std::unique_ptr<Stream> stream);

}  // namespace koine::cli
