#include "daemon/isolation/template_process.h"

#include <array>
#include <csignal>

#include "daemon/isolation/template_launch.h"
#include "daemon/isolation/template_output.h"
#include "kobject/log.h"
#include "worker/control/packing.h"

namespace koine {
namespace {

using control::KeeperOrder;
using control::TemplateReport;
using std::chrono::milliseconds;

/// Enough for a short job, or for a workspace's first answers.
constexpr milliseconds usual_head_start{10};
/// Where children are taken at shorter intervals, the next is needed as soon as it can be had.
constexpr milliseconds back_to_back{60};

control::TemplatePlan plan_of(const TemplateSettings& wanted, const Settings& settings,
                              const std::optional<control::SandboxPlan>& sandbox) {
  HostSettings host = settings.for_host();
  if (!wanted.engines.empty()) host.engines = wanted.engines;
  host.overriding_options = wanted.engine_options;
  return {.host = std::move(host),
          .preloads = wanted.preloads,
          .copy_limits = {.nesting = settings.limits.nesting, .result_bytes = settings.limits.result_bytes},
          .cleanup = milliseconds(settings.waits.cleanup),
          .give_up = milliseconds(settings.waits.give_up),
          .folder = settings.surroundings.folder,
          .umask = settings.surroundings.umask,
          .checks_only = settings.check_only,
          .sandbox = sandbox};
}

std::string patience_of(const Settings& settings) {
  return std::to_string(settings.waits.template_answer) + " ms (setting template-ms)";
}

}  // namespace

/// What the poller's thread hears of a template, which may outlast the TemplateProcess.
struct TemplateProcess::Loading {
  Loading(const std::string& name, LaunchedTemplate& launched)
      : socket(std::move(launched.socket)), output(name, std::move(launched.output)) {}

  /// False once there is no more to read.
  bool read_report() {
    const auto letter = inbox.take(socket.get());
    if (!letter) return !inbox.is_closed();
    try {
      conclude(control::unpack<TemplateReport>(letter->bytes));
    } catch (const Error& error) {
      conclude({.failure = error.what()});
    }
    return false;
  }

  void hear_end(const ProcessEnd& end) {
    read_report();
    conclude({.failure = "it ended with " + describe_end(end)});
  }

  void conclude(TemplateReport news) {
    std::unique_lock lock(mutex);
    if (report) return;
    if (news.failure) {
      if (const std::string printed = output.take_tail(); !printed.empty())
        *news.failure += "\nIt printed:\n" + printed;
    } else {
      output.release();
    }
    report = std::move(news);
    waiters.wake_all(lock);
  }

  const control::Descriptor socket;
  control::Inbox inbox;
  /// Guards the rest.
  std::mutex mutex;
  TemplateOutput output;
  Waiters waiters;
  std::optional<TemplateReport> report;
};

TemplateProcess::TemplateProcess(std::string name, const Settings& settings, const std::filesystem::path& program,
                                 Poller& poller)
    : name_(std::move(name)),
      settings_(settings),
      program_(program),
      poller_(poller),
      sandbox_(plan_sandbox(settings.templates.at(name_), settings)) {
  try {
    LaunchedTemplate launched = launch_template(program, name_, settings);
    kept_ = KeptProcess::watch(poller, std::move(launched.keeper), launched.keeper_pid);
    loading_ = std::make_shared<Loading>(name_, launched);
    poller.watch(loading_->output.descriptor(), [loading = loading_] {
      const std::lock_guard lock(loading->mutex);
      return loading->output.read();
    });
    control::send_letter(loading_->socket.get(),
                         control::pack(plan_of(settings.templates.at(name_), settings, sandbox_)), {},
                         control::WaitInPlace());
    poller.watch(loading_->socket.get(), [loading = loading_] { return loading->read_report(); });
    kept_->on_end([loading = loading_](const ProcessEnd& end) { loading->hear_end(end); });
  } catch (const Error& error) {
    if (kept_) kept_->hang_up();
    throw error.fault() == Fault::limit ? error : failure(std::string("could not be loaded: ") + error.what());
  }
}

TemplateProcess::~TemplateProcess() { kept_->order({.kind = KeeperOrder::Kind::signal, .signal = SIGKILL}); }

void TemplateProcess::await_loaded() {
  std::unique_lock lock(loading_->mutex);
  const bool is_in_time = loading_->waiters.wait(lock, loaded_by_, [this] { return loading_->report.has_value(); });
  lock.unlock();
  if (!is_in_time) loading_->conclude({.failure = "it took more than " + patience_of(settings_)});
  TemplateReport& report = *loading_->report;
  if (report.failure) throw failure("could not be loaded: " + *report.failure);
  std::call_once(files_noted_, [&] {
    // From here on its descendants are workspaces, which must outlive it.
    kept_->order({.kind = KeeperOrder::Kind::spare_at_any_end});
    note_files(report);
  });
}

void TemplateProcess::note_files(TemplateReport& report) {
  std::vector<std::string> paths = std::move(report.loaded);
  paths.push_back(program_);
  // A runtime may have resolved links in these.
  for (const auto* options : {&settings_.engine_options, &settings_.templates.at(name_).engine_options}) {
    for (const EngineOption& option : *options) {
      if (option.name == "paths") paths.insert(paths.end(), option.values.begin(), option.values.end());
    }
  }
  for (std::string& path : paths) path = settings_.surroundings.folder / path;
  files_.emplace(std::move(paths), report.file_endings, report.began);
}

std::optional<std::string> TemplateProcess::why_stale() const {
  if (kept_->has_ended()) return "it has ended";
  const auto changed = files_->find_change();
  return changed ? std::optional(*changed + " has changed") : std::nullopt;
}

Hatchling TemplateProcess::take_child() {
  std::unique_lock lock(spare_mutex_);
  std::optional<Hatchling> spare = std::exchange(spare_, std::nullopt);
  const auto now = Clock::now();
  is_in_demand_ = now - std::exchange(last_taken_, now) < back_to_back;
  lock.unlock();
  return spare && spare->mounted == identify_files(sandbox_) ? std::move(*spare) : order_child({});
}

void TemplateProcess::note_program(std::string_view language) {
  const std::lock_guard lock(spare_mutex_);
  latest_program_ = language;
}

Clock::duration TemplateProcess::head_start() const {
  const std::lock_guard lock(spare_mutex_);
  return is_in_demand_ ? milliseconds(0) : usual_head_start;
}

void TemplateProcess::fork_ahead() {
  std::unique_lock lock(spare_mutex_);
  if (spare_ || std::exchange(is_forking_ahead_, true)) return;
  const control::ChildOrder order{.is_ahead = true, .likely_program = std::exchange(latest_program_, {})};
  lock.unlock();
  std::optional<Hatchling> ordered;
  try {
    ordered = order_child(order);
  } catch (const Error& error) {
    log(LogLevel::debug, std::string("no child was forked ahead: ") + error.what());
  }
  lock.lock();
  spare_ = std::move(ordered);
  is_forking_ahead_ = false;
}

Hatchling TemplateProcess::order_child(const control::ChildOrder& order) {
  FileIdentities mounted = identify_files(sandbox_);
  auto keeper = control::make_sockets();
  keeper.near.make_own();
  auto child = control::make_sockets();
  child.near.make_own();
  const auto wait = [this, until = deadline()](int socket, short events) { await(socket, events, until); };
  control::send_letter(loading_->socket.get(), control::pack(order), std::array{keeper.far.get(), child.far.get()},
                       wait);
  return {.keeper = std::move(keeper.near), .socket = std::move(child.near), .mounted = std::move(mounted)};
}

void TemplateProcess::await(int socket, short events, Clock::time_point until) const {
  if (poller_.await(socket, events, until)) return;
  throw failure("gave no workspace within " + patience_of(settings_));
}

Clock::time_point TemplateProcess::deadline() const {
  return Clock::now() + milliseconds(settings_.waits.template_answer);
}

Error TemplateProcess::failure(const std::string& what) const {
  return Error(
      ErrorDetail{.message = "the template '" + name_ + "' " + what, .language = "koine", .type = "TemplateError"});
}

}  // namespace koine
