#include "clients/cli/interpreter/interpreter.h"

#include "clients/cli/base/signal_relay.h"
#include "clients/cli/interpreter/stock.h"
#include "clients/cli/rpc/client.h"
#include "clients/cli/rpc/job.h"
#include "clients/cli/rpc/remote_error.h"

namespace koine::cli {
namespace {

/// None of the program has run, and the stock interpreter is to run it. The message says why.
class Declined final : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

void explain(const std::string& choice) {
  const std::string_view verbose = environment("KOINE_VERBOSE");
  if (!verbose.empty() && verbose != "0") tell("koine: " + choice + '\n');
}

class Job {
 public:
  explicit Job(const Invocation& invocation)
      : invocation_(invocation),
        template_(chosen_template(invocation.options)),
        obstacle_(what_only_stock_inherits(invocation)),
        client_(invocation, reach_daemon()) {}

  int perform() {
    try {
      open();
      return run();
    } catch (const Declined& reason) {
      if (!is_sandbox_) throw;
      throw Failure(exit_status::error, "the sandbox cannot run this, and the stock " + invocation_.command->name +
                                            " would run it unconfined: " + reason.what());
    }
  }

 private:
  int run() {
    const SignalRelay relay({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP},
                            [this](int signal, bool to_group) { client_.signal(signal, to_group); });
    try {
      const Json result = client_.request("workspace.run", client_.with_workspace(program()), never);
      if (result.contains("declined")) throw Declined(result.at("declined").get<std::string>());
      explain_run();
      return result.at("status");
    } catch (const RemoteError& error) {
      // All that `workspace.run` itself looks up is the language.
      if (error.is(ErrorCode::not_found)) throw Declined(error.what());
      if (!error.is(ErrorCode::ended)) throw;
      explain_run();
      if (error.reason() == "signal") die_by(error.status() - exit_status::signal_base);
      if (const auto status = error.own_exit()) return *status;
      throw;
    }
  }

  [[nodiscard]] Link reach_daemon() const {
    // Only the daemon knows whether a named template is a sandbox.
    if (obstacle_ && template_.empty()) throw Declined(*obstacle_);
    try {
      return open_own_link(invocation_.options);
    } catch (const Unreachable& absence) {
      throw Declined(absence.what());
    }
  }

  Json open_workspace() {
    try {
      if (!obstacle_)
        return client_.open_workspace(opening_params(invocation_.options, true), job_streams(invocation_));
    } catch (const UsageError& problem) {
      obstacle_ = problem.what();
    }
    return client_.open_workspace(opening_params(invocation_.options, false), {});
  }

  void open() {
    try {
      is_sandbox_ = open_workspace().value("sandbox", false);
    } catch (const RemoteError& error) {
      is_sandbox_ = error.json().value("data", Json::object()).value("sandbox", false);
      if (error.is(ErrorCode::no_method)) throw Declined("the daemon is too old to have isolated workspaces");
      // With no template named, it is the folder that the daemon cannot find.
      const bool cannot_serve = error.is(ErrorCode::past_limit) || error.is(ErrorCode::cancelled) ||
                                (error.is(ErrorCode::not_found) && template_.empty());
      if (cannot_serve) throw Declined(error.what());
      throw;
    } catch (const Failure& failure) {
      throw Declined(failure.what());
    }
    if (obstacle_) throw Declined(*obstacle_);
  }

  [[nodiscard]] Json program() const {
    Json arguments = Json::array();
    for (const std::string& argument : invocation_.options.script_arguments) {
      arguments.push_back(text_or_bytes(argument));
    }
    return {{"language", invocation_.command->language}, {"args", std::move(arguments)}, {"timeout_ms", 0}};
  }

  void explain_run() const { explain("ran in the template " + (template_.empty() ? "default" : template_)); }

  const Invocation& invocation_;
  const std::string template_;
  /// Why no job can run the program, whatever its template.
  std::optional<std::string> obstacle_;
  Client client_;
  bool is_sandbox_ = false;
};

}  // namespace

int interpret(const Invocation& invocation) {
  try {
    return Job(invocation).perform();
  } catch (const Declined& reason) {
    explain("running the stock " + invocation.command->name + ": " + reason.what());
  }
  become_stock(invocation);
}

}  // namespace koine::cli
