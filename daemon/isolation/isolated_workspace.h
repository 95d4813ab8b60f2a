#pragma once

#include <chrono>
#include <optional>
#include <set>

#include "daemon/isolation/checkpoint.h"
#include "daemon/isolation/output_pipes.h"
#include "daemon/isolation/sandbox_output.h"
#include "daemon/isolation/stray_output.h"
#include "daemon/isolation/worker_process.h"
#include "host/local_workspace.h"
#include "peer/party.h"

namespace koine {

class Templates;
struct Settings;

namespace peer {
class Link;
}

/// False for an unknown template too.
bool is_sandboxed(const Settings& settings, std::string_view template_name);

/// A workspace whose scripts run in a process of its own. Thread-safe. Make it with `LocalWorkspace::make`.
class IsolatedWorkspace final : public LocalWorkspace, public peer::Party {
 public:
  struct Options {
    ProcessWishes process{};
    std::optional<std::chrono::milliseconds> idle{};
    /// Whether what it prints outside a request goes to the next one, and not to the log.
    bool keeps_late_output = false;
    /// A sandbox needs one, and no other workspace has one.
    std::shared_ptr<Checkpoint> checkpoint{};
  };

  struct Description {
    std::string template_name;
    /// Zero where no process serves it.
    int pid = 0;
    std::size_t memory_bytes = 0;
  };

  /// One of its own requests, which is the current Activity while this lives. Throws where the workspace has ended.
  class Visit {
   public:
    struct Manner {
      /// Whether it is of a kind that scripts print for. Any other leaves their output to those that are.
      bool has_output;
      bool asks_for_output;
      /// It has no turn, but runs beside the others.
      bool is_concurrent;
    };

    Visit(IsolatedWorkspace& workspace, Manner manner);
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit();

   private:
    friend class IsolatedWorkspace;

    IsolatedWorkspace& workspace_;
    const std::shared_ptr<Activity> activity_;
    const Manner manner_;
  };

  IsolatedWorkspace(ScriptHost& host, const Settings& settings);

  /// Gives the process's id. Waits for the template.
  int start(Templates& templates, const Options& options);
  [[nodiscard]] bool has_started() const;
  /// Known once it has started.
  [[nodiscard]] bool is_sandbox() const { return is_sandbox_; }
  /// Whether the object is the sandbox's own, or one that may be sent there.
  [[nodiscard]] bool lets_in(const KObject& object) const;
  SandboxOutput& output() { return output_; }
  [[nodiscard]] Description describe() const;
  /// What its requests get, once it has ended.
  [[nodiscard]] std::optional<Error> end() const;
  /// Names what to run then, on any thread. Call it before `start`. The action must not wait.
  void on_end(std::function<void()> action) { on_end_ = std::move(action); }
  /// With `is_opening`, one that comes before the process is sent as that starts.
  void signal(int number, bool to_group, bool is_opening);
  /// Its observers, listeners and jobs hear nothing more, while its functions go on working.
  void silence();
  /// How many of its promises are waited for.
  [[nodiscard]] std::size_t awaited_promises() const;

  /// Ends it as an interpreter ends, and gives the status. `let_go` is to drop the clients' references to its objects.
  /// Where others remain, the process stays for them.
  int finish(bool abandon, FunctionRef<void()> let_go);
  /// Why it cannot stand in for that language's interpreter, if it cannot.
  std::optional<std::string> decline_program(std::string_view language, const std::vector<std::string>& arguments);
  /// Does that, and then as `finish`.
  int run_program(std::string_view language, const std::vector<std::string>& arguments, FunctionRef<void()> let_go);

  /// As `peer::answer_about_files`, in its process.
  Value ask_about_files(peer::Verb verb, peer::Values values);

  std::shared_ptr<Scope> scope(std::string_view language) override;
  std::vector<std::shared_ptr<Scope>> scopes() const override;
  void set_invocation(Invocation invocation) override;
  void stop_work(const Error& reason) override;
  void begin_closing() override;
  void close() override;

 private:
  using Lock = std::unique_lock<std::mutex>;

  std::shared_ptr<HostedWorkspace> workspace() override { return shared_from_this(); }
  Value answer(peer::Verb verb, const peer::Values& values) override;
  void hear(const peer::Message& message) override;
  void write(Stream stream, std::string_view text) override;
  [[nodiscard]] bool has_turn(const Activity& request) const override;
  void after_hearing() override;
  void stop_crossed(const std::shared_ptr<Activity>& activity, bool sent) override;
  void holds_no_objects() override;
  void fell_behind() override { kill_soon("stopped"); }
  void hung_up() override;
  void released() override;

  std::shared_ptr<IsolatedWorkspace> self();
  void after(Clock::duration delay, std::function<void(IsolatedWorkspace&)> action);
  void print(Stream stream, std::string_view text, bool by_descriptor);
  void show(const Value& given);
  Value read_line(const Prompt& prompt);
  /// The innermost request that has output, or null.
  [[nodiscard]] std::shared_ptr<Activity> receiver_of_output(const Lock& lock) const;
  [[nodiscard]] bool hands_on_late_output(const Lock&) const { return finishing_ || keeps_late_output_; }
  /// By which the log knows a sandbox's text.
  [[nodiscard]] std::shared_ptr<Activity> activity_for_log();
  void check_stopped(const std::weak_ptr<Activity>& stopped);
  void check_idle(std::chrono::milliseconds longest);
  int conclude(FunctionRef<int()> wind_down, FunctionRef<void()> let_go);
  void kill(const std::string& reason);
  void kill_soon(const std::string& reason);
  void note_end(const Error& error, bool process_stays);

  ScriptHost& host_;
  const Settings& settings_;
  const std::shared_ptr<peer::Link> link_;
  std::function<void()> on_end_;
  StrayOutput stray_;
  SandboxOutput output_;
  std::atomic<bool> is_sandbox_ = false;
  /// Fixed before the link is connected.
  std::shared_ptr<Checkpoint> checkpoint_;

  mutable std::mutex state_;
  std::shared_ptr<WorkerProcess> process_;
  /// Each with whether it is for the group.
  std::set<std::pair<int, bool>> early_signals_;
  /// They last until their last writer is gone.
  std::weak_ptr<OutputPipes> pipes_;
  std::string template_name_;
  std::optional<Error> end_;
  /// Innermost last.
  std::vector<const Visit*> visits_;
  Clock::time_point last_visit_ = Clock::now();
  bool has_started_ = false;
  bool has_streams_ = false;
  bool diverts_output_ = false;
  bool keeps_late_output_ = false;
  bool finishing_ = false;
  /// It has finished, and its process serves those who refer to its objects.
  bool lingers_ = false;
};

}  // namespace koine
