#pragma once

#include "host/commons.h"
#include "host/engines.h"
#include "host/hosted_workspace.h"
#include "host/jobs.h"
#include "host/threads/interrupter.h"
#include "host/threads/threads.h"

namespace koine {

/// Runs scripts against the commons that it is given, and knows nothing of clients. Thread-safe, and never destroyed.
class ScriptHost final : public Host {
 public:
  /// Prepares the engines, so no other thread may exist yet.
  ScriptHost(HostSettings settings, Commons& commons);
  /// Boots the engines. Throws where one cannot start.
  void boot();
  /// Between the two, on the thread that `Engine::fork` asks for: gives the child's id, 0 in the child, or -1.
  int fork();
  /// Starts the threads of the host and its engines.
  void open();

  std::shared_ptr<HostedWorkspace> make_workspace();
  /// `koine.collect`.
  void collect() const;

  Ref registry() override { return commons_.registry(); }
  Ref api() override { return api_; }
  [[nodiscard]] bool is_private() const override { return settings_.is_private; }
  [[nodiscard]] bool is_forkable() const override { return settings_.is_forkable; }
  void start_thread(std::function<void()> body) override { threads_.start_loop(std::move(body)); }
  void hand_over(const std::function<void()>& body) override { threads_.hand_over(body); }

  [[nodiscard]] const HostSettings& settings() const { return settings_; }
  [[nodiscard]] const Engines& engines() const { return engines_; }
  Commons& commons() { return commons_; }
  Threads& threads() { return threads_; }
  /// Those that run for no workspace.
  Jobs& jobs() { return *jobs_; }

 private:
  const HostSettings settings_;
  Commons& commons_;
  const Engines engines_;
  Threads threads_;
  const std::shared_ptr<Jobs> jobs_;
  Interrupter interrupter_;
  const Ref api_;
};

}  // namespace koine
