#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <vector>

#include "kobject/activity_frame.h"
#include "kobject/thread.h"

namespace koine::php {

/// PHP has one call stack, so its lock is a stack too: entries nest, and leave in the reverse order. It stays held
/// while PHP calls another language. Meanwhile the same logical thread may enter again, and so may any other thread
/// of the same workspace, since the call may be waiting for just that thread. All others wait their turn.
class Lock {
 public:
  /// Throws the stop of the current Activity, if that comes first.
  void acquire();
  bool try_acquire();
  void release();

  /// The innermost holder calls another language.
  void step_out();
  /// Waits, whatever stops, for the threads that entered meanwhile: their frames lie on top of this one's.
  void step_in();

  /// Whether some thread runs PHP at this moment, as opposed to holding the lock from another language.
  [[nodiscard]] bool is_running() const;

 private:
  struct Entrant {
    LogicalThread thread;
    /// Stands for the workspace. Null for work that belongs to none.
    const void* workspace;
    bool is_out = false;
    /// While it waits, to enter or to step in.
    Signal* turn = nullptr;
  };

  static Entrant this_thread();
  [[nodiscard]] bool may_enter(const Entrant& entrant) const;
  void pass_on();

  mutable std::mutex mutex_;
  std::vector<Entrant> holders_;
  std::list<Entrant> waiting_;
};

Lock& php_lock();

/// Owns the turn that this thread has just acquired, and tells the daemon which chain of calls has it.
class HeldLock {
 public:
  HeldLock() = default;
  HeldLock(const HeldLock&) = delete;
  HeldLock& operator=(const HeldLock&) = delete;
  ~HeldLock();

 private:
  std::optional<KeptLock> kept_{std::in_place};
};

}  // namespace koine::php
