#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/process/inheritance.h"
#include "daemon/process/settings.h"
#include "daemon/process/socket_file.h"
#include "daemon/transport/io.h"
#include "daemon/transport/socket_address.h"
#include "daemon/transport/wire.h"

namespace koine {

class NetworkContext;
class SocketReaders;

/// The addresses that the daemon listens on. On the loop's thread.
class Listeners {
 public:
  /// Checks the addresses and the TLS files, and binds nothing. An inherited socket serves the address that names
  /// its place, and else plain lines. Throws Error.
  Listeners(const Settings& settings, const Inheritance& inheritance);

  [[nodiscard]] bool needs_token() const;
  /// Whether any is one on which another node could come in.
  [[nodiscard]] bool takes_nodes() const;
  /// Before the engines boot, so that a mistake shows early; clients wait in the backlog. Throws Error.
  void bind();
  /// `parent_left` runs, on any thread, when a client on stdio is done.
  void start(NetworkContext& network, SocketReaders& readers, const std::function<void()>& parent_left);
  /// Reads the certificate and the key again. A failure is logged, and the old ones stay.
  void reload_tls();
  /// Takes no more clients, and removes the socket files.
  void close();

 private:
  struct Spot {
    Address address;
    /// For a network address.
    std::optional<SocketAddress> place{};
    int descriptor = -1;
    /// A name such as localhost may stand for an IPv6 address too, where this machine has none.
    bool optional = false;
  };

  void add(const Address& address);
  void adopt(int descriptor);
  void check(const Spot& spot) const;
  void accept_at(const Spot& spot, NetworkContext& network, SocketReaders& readers);

  const Settings& settings_;
  const Inheritance& inheritance_;
  std::vector<Spot> spots_;
  std::optional<TlsIdentity> tls_;
  std::list<SocketFile> files_;
  std::vector<std::unique_ptr<Listener>> accepting_;
};

}  // namespace koine
