#pragma once

#include "clients/cli/base/descriptor.h"
#include "clients/cli/link/stream.h"

namespace koine {
struct Address;
}

namespace koine::cli {

/// A TCP socket is set not to block. Throws Unreachable.
Descriptor connect_to(const Address& address, Deadline deadline);

/// Whether the far end of a Unix socket is this user's, or root's.
bool has_trusted_peer(const Descriptor& socket);

class SocketStream final : public Stream {
 public:
  explicit SocketStream(Descriptor socket) : socket_(std::move(socket)) {}

  std::size_t read_some(std::span<char> buffer, Deadline deadline) override;
  void write(std::string_view bytes, Deadline deadline) override;

 private:
  Descriptor socket_;
};

}  // namespace koine::cli
