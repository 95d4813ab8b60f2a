#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "daemon/isolation/poller.h"
#include "daemon/isolation/waiters.h"
#include "worker/control/letter.h"
#include "worker/control/messages.h"

namespace koine {

/// A template or a worker, as its keeper tells of it. Thread-safe. The poller holds it until the keeper has gone.
class KeptProcess {
 public:
  using EndAction = std::function<void(const ProcessEnd& end)>;

  /// `keeper` is its process id where it is the daemon's own child, and so has to be waited for.
  static std::shared_ptr<KeptProcess> watch(Poller& poller, control::Descriptor socket, int keeper = 0);
  KeptProcess(control::Descriptor socket, int keeper) : socket_(std::move(socket)), keeper_(keeper) {}

  /// Never waits.
  void order(const control::KeeperOrder& order);
  /// Has the keeper kill all that it keeps, spared or not.
  void hang_up();
  /// Names the process group to kill if the keeper is itself killed.
  void note_pid(int pid);
  /// Actions run in the order given, on the poller's thread, or at once where the end is past.
  void on_end(EndAction action);
  [[nodiscard]] bool has_ended() const;

  // These wait until `until` at most, and throw the current Activity's stop.

  /// Throws Error where they cannot be set.
  void set_limits(const ProcessLimits& limits, int own_threads, Clock::time_point until);
  std::optional<control::KeeperReport> await_end(Clock::time_point until);
  void await_keeper_gone(Clock::time_point until);

 private:
  bool read();
  void hear(control::KeeperReport report);
  void lose_keeper();

  const control::Descriptor socket_;
  const int keeper_;
  /// Only the poller's thread uses it.
  control::Inbox inbox_;
  mutable std::mutex mutex_;
  Waiters waiters_;
  int pid_ = 0;
  std::optional<std::string> kill_reason_;
  std::optional<std::string> answer_;
  std::optional<control::KeeperReport> ending_;
  std::vector<EndAction> end_actions_;
  bool is_keeper_gone_ = false;
};

/// "signal 9 (SIGKILL)" or "status 3".
std::string describe_end(const ProcessEnd& end);

}  // namespace koine
