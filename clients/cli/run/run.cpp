#include <algorithm>
#include <array>
#include <csignal>

#include "clients/cli/rpc/client.h"
#include "clients/cli/rpc/remote_error.h"
#include "clients/cli/rpc/results.h"
#include "clients/cli/run/junit.h"
#include "clients/cli/run/run.h"
#include "clients/cli/run/source.h"

namespace koine::cli {
namespace {

using Verdict = Outcome::Verdict;

/// The only one whose scripts leave work behind, other than exit hooks, that can fail a run.
constexpr const char* event_loop_language = "js";

std::vector<Source> read_sources(const Options& options) {
  if (!options.operands.empty()) return {options.operands.begin(), options.operands.end()};
  if (isatty(STDIN_FILENO) != 0) throw UsageError("run needs a file; give - to type a script, or try `koine repl`");
  return {Source("-")};
}

Json evaluation_of(const Source& source, const Step& step) {
  // The newlines give the code the line numbers that it has in its file.
  return {{"language", step.language},
          {"code", std::string(step.first_line - 1, '\n') + step.code},
          {"filename", source.filename()},
          {"as", "none"}};
}

/// Each step is a job, and a job runs whether or not the one before it failed.
int run_detached(const Invocation& invocation, const std::vector<Source>& sources) {
  const Options& options = invocation.options;
  Client client(invocation);
  const Languages languages(client);
  std::vector<Json> evaluations;
  for (const Source& source : sources) {
    for (const Step& step : source.steps(languages, options.language))
      evaluations.push_back(evaluation_of(source, step));
  }
  if (evaluations.size() > 1 && !options.keep_going) {
    throw UsageError("--detach needs --keep-going for several scripts or blocks, since each is a job of its own");
  }
  client.prepare_workspace();
  for (Json& evaluation : evaluations) print_job(options, client.detach("evaluate", std::move(evaluation)));
  return exit_status::success;
}

/// Runs the steps of all sources in order, and keeps the score.
class Run {
 public:
  Run(const Invocation& invocation, const std::vector<Source>& sources)
      : invocation_(invocation), client_(std::in_place, invocation) {
    const Languages languages(*client_);
    for (const Source& source : sources) {
      for (Step& step : source.steps(languages, options_.language)) {
        outcomes_.push_back({.file = source.name(), .name = step.name, .line = step.first_line});
        jobs_.push_back({&source, std::move(step)});
      }
    }
    client_->prepare_workspace();
    deadline_ = deadline_for(options_);
  }

  int perform() {
    for (std::size_t index = 0; index < jobs_.size(); ++index) {
      if (!halted_ && jobs_[index].source != exited_) attempt(jobs_[index], outcomes_[index]);
      announce(outcomes_[index]);
    }
    if (!aborted_ && !client_->has_lost_process()) wind_up();
    if (timed_out_ && !aborted_) status_ = exit_status::timeout;
    if (options_.keep_going && status_ != exit_status::success) summarize();
    return status_;
  }

  [[nodiscard]] const std::vector<Outcome>& outcomes() const { return outcomes_; }

 private:
  struct Job {
    const Source* source;
    Step step;
  };

  /// What has happened in the process that now runs the steps.
  struct Process {
    const Source* first_source = nullptr;
    bool has_seen_exit = false;
    bool may_have_callbacks = false;
  };

  void attempt(const Job& job, Outcome& outcome) {
    try {
      replace_lost_process();
    } catch (const Failure& failure) {
      return abort(failure, outcome);
    }
    if (options_.junit_file) {
      client_->on_output = [&outcome](int descriptor, std::string_view text) {
        (descriptor == STDOUT_FILENO ? outcome.standard_output : outcome.standard_error) += text;
      };
    }
    const auto start = Clock::now();
    outcome.verdict = Verdict::passed;
    if (process_.first_source == nullptr) process_.first_source = job.source;
    try {
      evaluate(job);
      if (job.step.language == event_loop_language) process_.may_have_callbacks = true;
    } catch (const RemoteError& error) {
      error.is(ErrorCode::ended) ? break_off(error, job, outcome) : handle(error, job, outcome);
    } catch (const Failure& failure) {
      break_off(failure, job, outcome);
    }
    outcome.time = Clock::now() - start;
    client_->on_output = nullptr;
  }

  void replace_lost_process() {
    if (timed_out_) client_->check_on_job();
    if (!client_->has_lost_process()) return;
    complain("the rest runs in a new process, without what earlier scripts defined");
    process_ = {};
    client_.emplace(invocation_);
    client_->prepare_workspace();
  }

  void evaluate(const Job& job) { client_->run_code("evaluate", evaluation_of(*job.source, job.step), deadline_); }

  void handle(const RemoteError& error, const Job& job, Outcome& outcome) {
    if (error.is(ErrorCode::exited)) {
      exited_ = job.source;
      process_.has_seen_exit = true;
    }
    if (error.status() == exit_status::success) return;
    fail(outcome, error.status(), error.is(ErrorCode::exited) ? exit_message(error.status()) : error.what());
    halted_ = !options_.keep_going;
    if (error.is(ErrorCode::raised)) {
      outcome.type = error.type();
      outcome.trace = error.trace(false);
      tell(error.trace(true) + '\n');
      // The frames may all be elsewhere, or be none.
      if (!error.mentions(job.source->filename())) complain(outcome.name + " failed");
    } else if (!error.is(ErrorCode::exited) || options_.keep_going) {
      complain(outcome.name + ": " + outcome.message);
    }
    if (error.is(ErrorCode::timed_out)) {
      timed_out_ = true;
      deadline_ = options_.keep_going ? deadline_for(options_) : Clock::now();
    }
  }

  /// With status 0 or --keep-going, the death of the command's own process ends only its file.
  void break_off(const Failure& failure, const Job& job, Outcome& outcome) {
    const bool has_reader = failure.status() != exit_status::signal_base + SIGPIPE;
    const bool is_success = failure.status() == exit_status::success;
    const bool goes_on = is_success || (options_.keep_going && has_reader);
    if (!goes_on || !client_->has_lost_process()) return abort(failure, outcome);
    exited_ = job.source;
    if (!is_success || process_.first_source == job.source) return record(failure, outcome);
    const std::string loss = " ended the process, and with it any timers and exit hooks of earlier files";
    record(Failure(exit_status::error, outcome.name + loss), outcome);
  }

  /// Nothing more can run: the daemon or the process has gone, or the user has had enough.
  void abort(const Failure& failure, Outcome& outcome) {
    halted_ = aborted_ = true;
    record(failure, outcome);
    if (failure.status() != exit_status::success) status_ = failure.status();
  }

  void record(const Failure& failure, Outcome& outcome) {
    failure.report(false);
    if (failure.status() == exit_status::success) return;
    fail(outcome, failure.status(), *failure.what() == '\0' ? exit_message(failure.status()) : failure.what());
  }

  /// A failure here gets a case of its own, or the report would be green for a run that is not.
  void wind_up() {
    Outcome outcome{.file = "koine", .name = "timers, threads and exit hooks"};
    const auto start = Clock::now();
    try {
      const bool early = status_ != exit_status::success || process_.has_seen_exit;
      if (early && status_ == exit_status::success) await_other_files();
      const int asked = early ? client_->finish_early(deadline_) : client_->finish(deadline_);
      if (asked != exit_status::success) {
        fail(outcome, asked, exit_message(asked));
        status_ = asked;
      }
    } catch (const Failure& failure) {
      abort(failure, outcome);
    }
    if (outcome.verdict != Verdict::failed) return;
    outcome.time = Clock::now() - start;
    announce(outcomes_.emplace_back(std::move(outcome)));
  }

  /// An exit ends only its own file's work. A plain `finish` would also wait for what never ends, as a server's thread.
  void await_other_files() {
    if (!process_.may_have_callbacks || !client_->has_own_process()) return;
    client_->run_script(
        "evaluate",
        {{"language", event_loop_language}, {"code", "globalThis.process._finishFiles?.()"}, {"as", "none"}},
        deadline_);
  }

  void fail(Outcome& outcome, int status, const std::string& message) {
    outcome.verdict = Verdict::failed;
    outcome.type = status == exit_status::timeout ? "timeout" : "failure";
    outcome.message = outcome.trace = message;
    if (status_ == exit_status::success) status_ = status;
  }

  static std::string exit_message(int status) { return "exited with status " + std::to_string(status); }

  void announce(const Outcome& outcome) const {
    if (!options_.json) return;
    constexpr std::array verdicts{"passed", "failed", "skipped"};
    Json record{{"name", outcome.name},
                {"file", outcome.file},
                {"line", outcome.line},
                {"outcome", verdicts.at(static_cast<std::size_t>(outcome.verdict))},
                {"seconds", outcome.time.count()}};
    if (outcome.verdict == Verdict::failed) record["message"] = outcome.message;
    print_line(serialize(record));
  }

  void summarize() const {
    const auto failed = std::ranges::count(outcomes_, Verdict::failed, &Outcome::verdict);
    complain(std::to_string(failed) + " of " + std::to_string(outcomes_.size()) + " failed");
  }

  const Invocation& invocation_;
  const Options& options_ = invocation_.options;
  /// Empty only where a dead process could not be replaced.
  std::optional<Client> client_;
  std::vector<Job> jobs_;
  std::vector<Outcome> outcomes_;
  Deadline deadline_;
  Process process_;
  int status_ = exit_status::success;
  /// The last source that called exit. Its remaining blocks are skipped.
  const Source* exited_ = nullptr;
  bool halted_ = false;
  bool aborted_ = false;
  bool timed_out_ = false;
};

}  // namespace

int run(const Invocation& invocation) {
  const std::vector<Source> sources = read_sources(invocation.options);
  if (invocation.options.detach) return run_detached(invocation, sources);
  std::optional<JunitReport> report;
  if (invocation.options.junit_file) report.emplace(*invocation.options.junit_file);
  Run run(invocation, sources);
  const int status = run.perform();
  if (report) report->write(run.outcomes());
  return status;
}

}  // namespace koine::cli
