#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "clients/cli/base/descriptor.h"
#include "clients/cli/link/stream.h"

namespace koine {
struct Address;
}

namespace koine::cli {

/// A TCP socket is set not to block. Throws Unreachable.
Descriptor connect_to(const Address& address, Deadline deadline);

/// Who is at the far end of a Unix socket.
std::optional<uid_t> peer_user(const Descriptor& socket);

class SocketStream final : public Stream {
 public:
  explicit SocketStream(Descriptor socket) : socket_(std::move(socket)) {}

  std::size_t read_some(std::span<char> buffer, Deadline deadline) override;
  void write(std::string_view bytes, Deadline deadline) override;
  /// On a Unix socket, the next write takes these along.
  void enclose(std::vector<Descriptor> descriptors) { enclosed_ = std::move(descriptors); }

 private:
  ssize_t send_some(std::string_view bytes);

  Descriptor socket_;
  std::vector<Descriptor> enclosed_;
};

}  // namespace koine::cli
