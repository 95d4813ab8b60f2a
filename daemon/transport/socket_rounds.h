#pragma once

#include <memory>
#include <mutex>

#include "daemon/transport/io.h"
#include "daemon/transport/socket_set.h"

namespace koine {

/// The I/O thread's work on plain sockets. It reads all that are ready and then writes to them all, so that a client of
/// many connections is woken once. Thread-safe, and never destroyed.
class SocketRounds {
 public:
  explicit SocketRounds(const IoLoop& loop);

  SocketSet& sockets() { return sockets_; }
  /// Has `flush_backlog` called shortly.
  void flush_soon(std::shared_ptr<SocketLink> link);

 private:
  void read_ready();
  void flush_due();

  const IoLoop& loop_;
  SocketSet sockets_;
  DescriptorWatcher watcher_;
  std::mutex mutex_;
  SocketSet::Links due_;
};

}  // namespace koine
