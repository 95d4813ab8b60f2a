#pragma once

#include <mutex>
#include <set>

#include "daemon/host/engines.h"
#include "daemon/host/interrupter.h"
#include "daemon/host/script_threads.h"
#include "daemon/host/timers.h"
#include "daemon/host/worker_pool.h"
#include "daemon/script/jobs.h"
#include "daemon/settings.h"
#include "kobject/events.h"
#include "kobject/registry.h"
#include "kobject/thread.h"

namespace koine {

/// Everything that scripts run on, and nothing of clients: engines, threads, timers and the registry.
/// Thread-safe, and never destroyed.
class Runtime final : public Host {
 public:
  Runtime(const Settings& settings, Engines engines);
  /// Boots the engines. Throws where one cannot start.
  void start();

  Ref registry() override { return registry_.root(); }
  Ref api() override { return api_; }
  [[nodiscard]] bool is_private() const override { return settings_.is_private(); }
  void start_thread(std::function<void()> body) override;
  void hand_over(const std::function<void()>& body) override;

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Engines& engines() const { return engines_; }
  Registry& tree() { return registry_; }
  Events& events() { return events_; }
  /// The daemon's own, which run for no workspace.
  Jobs& jobs() { return *jobs_; }
  Timers& timers() { return timers_; }
  ScriptThreads& script_threads() { return script_threads_; }
  /// Threads that may enter every engine in place.
  WorkerPool& script_workers() { return script_workers_; }
  /// Ordinary threads, which come even while an engine is stuck: for the registry.
  WorkerPool& plain_workers() { return plain_workers_; }

  /// Runs the task on a script worker, or on a substitute while the engine that makes those is held up.
  void run_script(WorkerPool::Task task);
  /// Whether other workspaces wait for this chain of calls: it turns an event loop, or keeps an engine's lock.
  [[nodiscard]] bool holds_up_others() const;
  /// Drops what scripts left in this thread's local storage.
  void forget_thread() const;

 private:
  const Settings& settings_;
  Engines engines_;
  Registry registry_;
  Events events_;
  std::shared_ptr<Jobs> jobs_ = std::make_shared<Jobs>(*this, std::weak_ptr<ScriptWorkspace>());
  Timers timers_;
  ScriptThreads script_threads_{*this};
  WorkerPool script_workers_;
  WorkerPool plain_workers_;
  Interrupter interrupter_;
  Ref api_;
  mutable std::mutex mutex_;
  /// The threads that engines have asked for.
  std::set<LogicalThread> loops_;
};

}  // namespace koine
