#pragma once

#include <algorithm>
#include <deque>
#include <thread>

#include "daemon/transport/crowd.h"
#include "daemon/transport/direct_read_watch.h"
#include "daemon/transport/socket_rounds.h"
#include "host/threads/threads.h"

namespace koine {

/// The three who may read a plain socket: the I/O thread, its workspace's thread, or a crowd's.
/// Thread-safe, and never destroyed.
class SocketReaders {
 public:
  SocketReaders(const IoLoop& loop, Threads& threads) : rounds(loop), direct(threads.timers()) {
    constexpr std::size_t cores_for_a_crowd = 4;
    while (crowds_.size() * cores_for_a_crowd < cores_) crowds_.emplace_back(threads);
  }

  /// Null while there are cores enough for each busy client to have a thread.
  Crowd* crowd_for(int socket) {
    std::size_t busy = direct.size();
    for (const Crowd& crowd : crowds_) busy += crowd.size();
    return busy > 2 * cores_ ? &crowds_[static_cast<std::size_t>(socket) % crowds_.size()] : nullptr;
  }

  SocketRounds rounds;
  DirectReadWatch direct;

 private:
  const std::size_t cores_ = std::max(1U, std::thread::hardware_concurrency());
  std::deque<Crowd> crowds_;
};

}  // namespace koine
