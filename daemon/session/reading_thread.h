#pragma once

#include <memory>
#include <utility>

#include "daemon/session/workspace_queue.h"

namespace koine {

/// Lets a script worker that reads requests run them too. While it lives, the first workspace that is given work on
/// this thread, and that would borrow one from the pool, is served by this thread as this ends.
class ReadingThread {
 public:
  ReadingThread() { offered = this; }
  ReadingThread(const ReadingThread&) = delete;
  ReadingThread& operator=(const ReadingThread&) = delete;
  /// Holding no lock.
  ~ReadingThread() {
    offered = nullptr;
    if (queue_) queue_->serve(WorkspaceQueue::Server::reading_thread);
  }

  /// Whether this thread will serve it.
  static bool take(WorkspaceQueue& queue) {
    if (offered == nullptr) return false;
    std::exchange(offered, nullptr)->queue_ = queue.shared_from_this();
    return true;
  }

 private:
  static inline thread_local ReadingThread* offered = nullptr;

  std::shared_ptr<WorkspaceQueue> queue_;
};

}  // namespace koine
