#pragma once

#include "host/files/folder.h"
#include "host/local_workspace.h"
#include "host/script_host.h"
#include "peer/party.h"
#include "worker/serving/output.h"

namespace koine {

/// Does in an isolated workspace's process what the daemon asks of it. Never destroyed.
class Guest final : public peer::Party {
 public:
  Guest(ScriptHost& host, peer::Link& link, WorkerOutput& output, std::chrono::milliseconds give_up, bool is_watched);

  std::shared_ptr<HostedWorkspace> workspace() override { return workspace_; }
  Value answer(peer::Verb verb, const peer::Values& values) override;
  void hear(const peer::Message& message) override;
  void write(Stream stream, std::string_view text) override { output_.write(stream, text); }
  [[nodiscard]] bool takes_displays(const Activity& activity) const override {
    return !output_.uses_streams(&activity);
  }
  void before_speaking() override { output_.catch_up(); }
  [[nodiscard]] bool is_finishing() const override { return is_finishing_; }
  void stop_crossed(const std::shared_ptr<Activity>& activity, bool sent) override;
  void hung_up() override;
  /// For when the link has ended.
  [[noreturn]] void end_alone();

 private:
  void check_stopped(const std::weak_ptr<Activity>& stopped);
  /// The program's own first.
  [[nodiscard]] std::vector<Engine*> engines_in_use() const;
  int run_program(std::string_view language, const std::vector<std::string>& arguments);
  int wind_down(bool abandon, int status);
  /// The status after one step of every engine's ending.
  int status_after(std::optional<int> (Engine::*step)(), int status) const;
  void retire();
  [[noreturn]] void finalize(int status);

  ScriptHost& host_;
  peer::Link& link_;
  WorkerOutput& output_;
  const std::chrono::milliseconds give_up_;
  /// As in `Service::Terms`.
  const bool is_watched_;
  const std::shared_ptr<LocalWorkspace> workspace_;
  /// Its names last as long as the process.
  const std::shared_ptr<void> lease_;
  const Folder folder_;
  std::atomic<bool> is_finishing_ = false;
  /// Set once the exit hooks have run.
  std::optional<int> status_;
  Engine* program_engine_ = nullptr;
};

}  // namespace koine
