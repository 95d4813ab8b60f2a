#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <unordered_map>

#include "kobject/function_ref.h"
#include "kobject/thread.h"
#include "peer/message.h"
#include "peer/references.h"

namespace koine::peer {

class Link;

/// Observers and listeners across one link. A guest's are called at once for its own writes. For everyone else's they
/// are called in order on another thread, and nobody waits for them. Thread-safe.
class Notices {
 public:
  using Listener = std::function<void(const Values&)>;
  using Ending = std::function<void()>;

  explicit Notices(Link& link) : link_(link) {}

  // For the side that listens.
  Id new_id() { return ++last_id_; }
  /// `ask` gives the other side the id. The result ends it, and never waits.
  Ending listen(Listener listener, FunctionRef<void(Id)> ask);
  void deliver(const Values& notice);
  /// Waits for the notices that have come so far, while they make progress.
  void catch_up();

  // For the side that is listened to.
  /// Runs `ending` when the other side stops listening, or is gone. Throws past the limit.
  void keep(Id id, Ending ending);
  void send(Id id, Values values);
  /// On a guarded link, a notice is waited for only here: after the sandbox's own `write`, when no other script is on
  /// the stack whose locks the sandbox could hold up.
  void send_after(FunctionRef<void()> write);

  void hear(const Message& message);
  void close();

 private:
  using Lock = std::unique_lock<std::mutex>;

  void send_to_sandbox(Values notice);
  void tell_sandbox(Values notice);
  void enqueue(const Lock& lock, std::function<void()> task);
  void work();

  Link& link_;
  std::atomic<Id> last_id_ = 0;

  std::mutex mutex_;
  std::unordered_map<Id, std::shared_ptr<const Listener>> listeners_;
  std::unordered_map<Id, Ending> endings_;
  bool closed_ = false;

  std::deque<std::function<void()>> tasks_;
  std::condition_variable progressed_;
  std::uint64_t enqueued_ = 0;
  std::uint64_t finished_ = 0;
  /// The task that somebody has given up waiting for, counted from 1.
  std::uint64_t slow_task_ = 0;
  LogicalThread worker_ = nullptr;
};

}  // namespace koine::peer
