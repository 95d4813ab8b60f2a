#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_set>

#include "host/jobs.h"
#include "host/owner_activity.h"
#include "host/route_owner.h"
#include "kobject/value.h"

namespace koine {

class ScriptHost;

/// The observers, listeners, jobs and routes of one workspace, which end with it. Thread-safe.
/// Ending one may enter engines, so hold no lock.
class Attachments {
 public:
  /// Later attachments have greater numbers.
  using Number = std::uint64_t;
  using Ending = std::function<void()>;

  Attachments(ScriptHost& host, std::weak_ptr<HostedWorkspace> workspace);

  /// Calls `start`, which gives what ends the thing that it started. Throws past the limit.
  Number add(const std::function<Ending(Number)>& start);
  /// Keeps an object alive until the workspace ends.
  void keep(const Ref& object);
  Jobs& jobs() { return *jobs_; }
  /// Part of the workspace's own work. Null once that has gone.
  [[nodiscard]] std::shared_ptr<OwnerActivity> new_activity() const;
  [[nodiscard]] const CallCount& calls() const { return *calls_; }
  RouteOwner& routes() { return routes_; }

  void end(Number number) { end_between(number - 1, number); }
  /// Ends those after `first` and up to `last`.
  void end_between(Number first, Number last);
  [[nodiscard]] Number latest() const { return made_; }
  /// Silences all for good, and from now on ends each that is added. Never waits.
  void begin_closing();
  /// The same, and then ends all.
  void close();

  /// While they are paused, observers and listeners hear nothing and jobs wait. Never waits.
  void set_paused(bool paused);
  [[nodiscard]] bool paused() const { return paused_; }
  [[nodiscard]] bool closed() const { return closed_; }

 private:
  const std::weak_ptr<HostedWorkspace> workspace_;
  const std::size_t limit_;
  const std::shared_ptr<Jobs> jobs_;
  const std::shared_ptr<CallCount> calls_ = std::make_shared<CallCount>();
  RouteOwner routes_;
  std::atomic<Number> made_ = 0;
  std::atomic<bool> paused_ = false;
  std::atomic<bool> closed_ = false;

  std::mutex mutex_;
  /// Null while it is being started.
  std::map<Number, Ending> endings_;
  std::unordered_set<Ref> kept_;
};

/// What `observe`, `on`, `route` and the jobs return. Dropping it cancels nothing.
Ref make_handle(const std::shared_ptr<Attachments>& owner, Attachments::Number number);

}  // namespace koine
