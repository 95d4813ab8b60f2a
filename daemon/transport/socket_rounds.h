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
  /// Notes that the link has output. One of the next two must follow.
  void add_due(std::shared_ptr<SocketLink> link);
  /// Has the I/O thread flush the links that are due, shortly.
  void flush_soon();
  /// Flushes them on this thread for as long as `is_idle`, and gives the I/O thread the rest.
  void flush_here(FunctionRef<bool()> is_idle);

 private:
  void read_ready();
  SocketSet::Links take_due();

  const IoLoop& loop_;
  SocketSet sockets_;
  DescriptorWatcher watcher_;
  std::mutex mutex_;
  SocketSet::Links due_;
  bool is_posted_ = false;
};

}  // namespace koine
