#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "kobject/activity.h"
#include "kobject/activity_frame.h"

namespace koine {

class IoLoop;
class OpenLinks;
struct Services;

/// Ends the process, however the scripts behave. Thread-safe, and neither way of ending waits for its caller.
class Shutdown {
 public:
  Shutdown(Services& services, const IoLoop& loop, OpenLinks& open_links)
      : services_(services), loop_(loop), open_links_(open_links) {}

  /// Adds a step that runs scripts, after the requests and before the exit hooks. Before either way of ending.
  void add_step(std::function<void()> step) { steps_.push_back(std::move(step)); }
  /// Names what follows the exit hooks. Before either way of ending.
  void before_exit(std::function<void()> step) { last_step_ = std::move(step); }

  /// For SIGTERM: running work gets the grace time and is then cancelled, each engine's exit hooks get half as long,
  /// clients that still read get the rest of their output, and the status is 0 if the state could be stored.
  void stop();
  /// For a private daemon: waits for the scripts' timers and threads, runs their exit hooks with no time limit, and
  /// exits with the status that they ask for. `stop` cuts it short.
  void finish();
  /// A later `finish` goes straight to the exit hooks.
  void abandon_background() { abandoned_ = true; }
  /// However it ends, it is with that status.
  void fail_with(int status) { failure_ = status; }

 private:
  void begin();
  [[noreturn]] void run();
  void end_requests() const;
  void see_clients_off() const;
  void start_task(const std::function<void()>& task) const;
  /// Runs it on a thread that may enter engines. After `stop`, it is interrupted at `patience` and then left behind.
  void run_scripts(Clock::duration patience, std::function<void()> body);

  Services& services_;
  const IoLoop& loop_;
  OpenLinks& open_links_;
  std::vector<std::function<void()>> steps_;
  std::function<void()> last_step_;
  std::atomic<bool> begun_ = false;
  std::atomic<bool> hurried_ = false;
  std::atomic<bool> abandoned_ = false;
  std::atomic<int> failure_ = 0;
  Signal news_;
};

}  // namespace koine
