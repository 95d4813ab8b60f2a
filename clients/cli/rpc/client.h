#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/cli/base/invocation.h"
#include "clients/cli/base/signal_relay.h"
#include "clients/cli/link/link.h"
#include "clients/cli/rpc/values.h"

namespace koine::cli {

class RemoteError;

/// JSON-RPC with one daemon. Its calls throw RemoteError for the daemon's errors, Unreachable or
/// a private daemon's own status if it goes away, TimedOut, and Interrupted once the request has been cancelled.
class Client {
 public:
  /// The invocation must outlive this.
  explicit Client(const Invocation& invocation);
  Client(const Invocation& invocation, Link link);
  Client(const Client&) = delete;
  /// Gives a job that was cut short a moment for its exit hooks.
  ~Client();

  Json request(std::string_view method, const Json& params, Deadline deadline);
  /// The two halves of that, so that several can be under way. Not by POST.
  int start(std::string_view method, const Json& params, Deadline deadline);
  Json result_of(int id, Deadline deadline);
  void notify(std::string_view method, Json params, Deadline deadline) const;
  /// A request in the user's workspace, which the daemon stops at the deadline.
  Json request_in_workspace(std::string_view method, Json params, Deadline deadline);
  /// The same, with what its scripts print passed on, unless the token may not read that.
  Json run_script(std::string_view method, Json params, Deadline deadline);
  /// The same for `evaluate` or `call`, whose scripts also get this command's input, where the daemon allows that.
  Json run_code(std::string_view method, Json params, Deadline deadline);
  /// Starts one of those as a detached job, and gives `{job}`.
  Json detach(std::string_view method, Json params);
  /// The parameters of the next notification of that kind.
  Json await_notification(std::string_view method, Deadline deadline);

  /// `params`, with the workspace that the user named or that this opened.
  [[nodiscard]] Json with_workspace(Json params) const;
  /// Opens an isolated workspace where the command is to have one, and sets koine.args and koine.env.
  /// Throws UsageError.
  void prepare_workspace();
  /// `workspace.open`. Later requests go to that workspace.
  Json open_workspace(Json params, const std::vector<Descriptor>& streams);
  /// Sends a signal to its process, and does not wait.
  void signal(int number, bool to_group) const;

  /// Ends a private daemon or a job as an interpreter ends, and gives the status that its exit hooks ask for.
  int finish(Deadline deadline);
  /// The same after an error or an exit, so timers and threads are not waited for.
  int finish_early(Deadline deadline);

  /// Whether the command has a job or a private daemon.
  [[nodiscard]] bool has_own_process() const { return has_job_ || link_.daemon != nullptr; }
  /// Whether that process has died.
  [[nodiscard]] bool has_lost_process() const { return has_lost_process_; }
  /// Finds that out after a timeout, whose reply does not say whether the stop took the job's process.
  void check_on_job();

  [[nodiscard]] const Link& link() const { return link_; }
  [[nodiscard]] bool keeps_handles() const { return !link_.posts; }

  /// Prints what a script wrote to "stdout" or "stderr".
  void pass_on(const std::string& stream, const std::string& text) const;
  /// Hears the scripts' output too. A private daemon writes its own, so none of that.
  std::function<void(int descriptor, std::string_view text)> on_output;

 private:
  bool start_job();
  int finish_job(bool abandon, Deadline deadline);
  int await_end(bool abandon, Deadline deadline);
  Json run_with_output(std::string_view method, Json params, Deadline deadline);
  void send(const Json& message, Deadline deadline) const;
  Json await_reply(int id, Deadline deadline, bool answers_prompts);
  void cancel(int id);
  void pass_on_display(const Json& bundle) const;
  void pass_on_captured(const Json& holder) const;
  void mourn_job(const RemoteError& error);
  [[noreturn]] void mourn();

  const Invocation& invocation_;
  const Options& options_ = invocation_.options;
  Link link_;
  std::optional<std::string> workspace_ = options_.workspace;
  /// The workspace is this command's own isolated one, and has yet to end.
  bool has_job_ = false;
  bool has_lost_process_ = false;
  /// Scripts write to this command's standard output themselves.
  bool shares_output_ = link_.daemon != nullptr;
  /// Scripts cannot read this command's standard input themselves, so they ask for its lines.
  bool relays_input_ = !link_.posts && !(link_.daemon && shares_input(invocation_));
  std::optional<SignalRelay> relay_;
  std::map<int, Json> early_replies_;
  int last_id_ = 0;
};

/// When a command that starts now must end: after --timeout if it was given, else after `usual`.
Deadline deadline_for(const Options& options, Timeout usual = std::nullopt);

/// The same, where the usual limit is a minute.
Deadline usual_deadline(const Options& options);

/// For a request that should be answered at once.
Deadline soon();

/// The `language` and `path` parameters that the user's words name.
Json place_in(const Options& options);

/// Throws UsageError.
Json value_in(const Options& options, const std::string& text);

}  // namespace koine::cli
