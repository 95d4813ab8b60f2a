#include <algorithm>
#include <array>

#include "clients/cli/rpc/client.h"
#include "clients/cli/rpc/remote_error.h"
#include "clients/cli/run/junit.h"
#include "clients/cli/run/run.h"
#include "clients/cli/run/source.h"

namespace koine::cli {
namespace {

using Verdict = Outcome::Verdict;

std::vector<Source> read_sources(const Options& options) {
  if (!options.operands.empty()) return {options.operands.begin(), options.operands.end()};
  if (isatty(STDIN_FILENO) != 0) throw UsageError("run needs a file; give - to type a script, or try `koine repl`");
  return {Source("-")};
}

/// Runs the steps of all sources in order, and keeps the score.
class Run {
 public:
  Run(const Invocation& invocation, const std::vector<Source>& sources)
      : options_(invocation.options), client_(invocation) {
    const Languages languages(client_);
    for (const Source& source : sources) {
      for (Step& step : source.steps(languages, options_.language)) {
        outcomes_.push_back({.file = source.name(), .name = step.name, .line = step.first_line});
        jobs_.push_back({&source, std::move(step)});
      }
    }
    client_.prepare_workspace();
    deadline_ = deadline_for(options_);
  }

  int perform() {
    for (std::size_t index = 0; index < jobs_.size(); ++index) {
      if (!halted_ && jobs_[index].source != exited_) attempt(jobs_[index], outcomes_[index]);
      announce(outcomes_[index]);
    }
    if (!aborted_) wind_up();
    if (options_.keep_going && status_ != exit_status::success) summarize();
    return status_;
  }

  [[nodiscard]] const std::vector<Outcome>& outcomes() const { return outcomes_; }

 private:
  struct Job {
    const Source* source;
    Step step;
  };

  void attempt(const Job& job, Outcome& outcome) {
    if (options_.junit_file) {
      client_.on_output = [&outcome](int descriptor, std::string_view text) {
        (descriptor == STDOUT_FILENO ? outcome.standard_output : outcome.standard_error) += text;
      };
    }
    const auto start = Clock::now();
    outcome.verdict = Verdict::passed;
    try {
      evaluate(job);
    } catch (const RemoteError& error) {
      error.is(ErrorCode::ended) ? abort(error, outcome) : handle(error, job, outcome);
    } catch (const Failure& failure) {
      abort(failure, outcome);
    }
    outcome.time = Clock::now() - start;
    client_.on_output = nullptr;
  }

  void evaluate(const Job& job) {
    // The newlines give the code the line numbers that it has in its file.
    client_.run_script("evaluate",
                       {{"language", job.step.language},
                        {"code", std::string(job.step.first_line - 1, '\n') + job.step.code},
                        {"filename", job.source->filename()},
                        {"as", "none"}},
                       deadline_);
  }

  void handle(const RemoteError& error, const Job& job, Outcome& outcome) {
    if (error.is(ErrorCode::exited)) exited_ = job.source;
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

  /// Nothing more can run: the daemon or the job's process has gone, or the user has had enough.
  void abort(const Failure& failure, Outcome& outcome) {
    halted_ = aborted_ = true;
    failure.report(false);
    if (failure.status() == exit_status::success) return;
    fail(outcome, failure.status(), *failure.what() == '\0' ? exit_message(failure.status()) : failure.what());
    status_ = failure.status();
  }

  /// A failure here gets a case of its own, or the report would be green for a run that is not.
  void wind_up() {
    Outcome outcome{.file = "koine", .name = "timers, threads and exit hooks"};
    const auto start = Clock::now();
    try {
      const bool early = status_ != exit_status::success || exited_ != nullptr;
      const int asked = early ? client_.finish_early(deadline_) : client_.finish(deadline_);
      if (asked != exit_status::success) {
        fail(outcome, asked, exit_message(asked));
        status_ = asked;
      }
    } catch (const Failure& failure) {
      abort(failure, outcome);
    }
    if (timed_out_ && !aborted_) status_ = exit_status::timeout;
    if (outcome.verdict != Verdict::failed) return;
    outcome.time = Clock::now() - start;
    announce(outcomes_.emplace_back(std::move(outcome)));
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

  const Options& options_;
  Client client_;
  std::vector<Job> jobs_;
  std::vector<Outcome> outcomes_;
  Deadline deadline_;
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
  std::optional<JunitReport> report;
  if (invocation.options.junit_file) report.emplace(*invocation.options.junit_file);
  Run run(invocation, sources);
  const int status = run.perform();
  if (report) report->write(run.outcomes());
  return status;
}

}  // namespace koine::cli
