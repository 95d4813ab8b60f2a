#include "worker/serving/guest.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "kobject/activity_frame.h"
#include "peer/file_verbs.h"
#include "peer/scopes.h"
#include "worker/serving/quick_exit.h"

namespace koine {

using peer::Verb;

Guest::Guest(ScriptHost& host, peer::Link& link, WorkerOutput& output, std::chrono::milliseconds give_up,
             bool is_watched)
    : host_(host),
      link_(link),
      output_(output),
      give_up_(give_up),
      is_watched_(is_watched),
      workspace_(LocalWorkspace::make(host)),
      lease_(workspace_->lease()) {}

Value Guest::answer(Verb verb, const peer::Values& values) {
  if (peer::is_about_files(verb)) return peer::answer_about_files(folder_, verb, values);
  switch (verb) {
    case Verb::scopes: {
      peer::Values languages;
      for (const Engine* engine : engines_in_use()) languages.emplace_back(engine->info().name);
      return Value::list(std::move(languages));
    }
    case Verb::decline_program: {
      Engine* const engine = host_.engines().find(values.at(0).as_string());
      if (engine == nullptr) return "the template has no " + values.at(0).as_string() + " engine";
      if (!engines_in_use().empty()) return "the workspace has run code already";
      const auto reason = engine->decline_program(peer::texts_in(values.at(1)));
      return reason ? Value(*reason) : Value();
    }
    case Verb::run_program:
      return run_program(values.at(0).as_string(), peer::texts_in(values.at(1)));
    case Verb::wind_down:
      return wind_down(values.at(0).as_boolean(), 0);
    case Verb::retire:
      retire();
      return {};
    case Verb::finalize:
      finalize(static_cast<int>(values.at(0).as_integer()));
    default:
      return peer::answer_about_scope(*workspace_, verb, values);
  }
}

void Guest::hear(const peer::Message& message) {
  switch (message.verb) {
    case Verb::set_invocation:
      return workspace_->set_invocation({.args = message.values.at(0), .env = message.values.at(1)});
    case Verb::limit_callbacks:
      // It comes before any script runs.
      stop_times().background = std::chrono::milliseconds(message.values.at(0).as_integer());
      return;
    case Verb::limit_messages:
      return link_.limit_messages(message.values.at(0).as_integer());
    case Verb::silence:
      return workspace_->begin_closing();
    case Verb::divert_output:
      return output_.divert(message.values.at(0).as_boolean());
    case Verb::stop_work:
      return workspace_->stop_work(message.error.value());
    case Verb::leave:
      std::_Exit(EXIT_SUCCESS);
    default:
      peer::Decoder::malformed();
  }
}

void Guest::hung_up() {
  // Where a script has closed the socket, its program may still run to its end. The keeper sees to a lost daemon.
  link_.end(Error(Fault::denied, "this process has lost its link to the daemon"));
}

void Guest::end_alone() {
  if (status_) finalize(*status_);
  std::_Exit(EXIT_FAILURE);
}

void Guest::stop_crossed(const std::shared_ptr<Activity>& activity, bool sent) {
  if (!sent) host_.threads().timers().after(give_up_, [this, weak = std::weak_ptr(activity)] { check_stopped(weak); });
}

/// The daemon watches the calls that it waits for. This finds the threads and callbacks that nobody waits for.
void Guest::check_stopped(const std::weak_ptr<Activity>& stopped) {
  const auto activity = stopped.lock();
  if (!activity || activity->frames() == 0) return;
  const peer::Link::Waits waits = link_.waits_for(*activity);
  if (!waits.since && !waits.serving) return link_.tell(Verb::stuck, {});
  stop_crossed(activity, false);
}

std::vector<Engine*> Guest::engines_in_use() const {
  std::vector<Engine*> engines = workspace_->engines_in_use();
  std::ranges::stable_partition(engines, [this](const Engine* engine) { return engine == program_engine_; });
  return engines;
}

int Guest::run_program(std::string_view language, const std::vector<std::string>& arguments) {
  const auto scope = workspace_->scope(language);
  program_engine_ = host_.engines().find(language);
  const std::optional<int> status = program_engine_->run_program(*scope, arguments);
  return wind_down(status.has_value(), status.value_or(0));
}

int Guest::wind_down(bool abandon, int status) {
  is_finishing_ = true;
  for (Engine* engine : abandon ? std::vector<Engine*>() : engines_in_use()) {
    engine->finish();
    check_stop();
  }
  status_ = status_after(&Engine::run_exit_hooks, status);
  return *status_;
}

int Guest::status_after(std::optional<int> (Engine::*step)(), int status) const {
  for (Engine* engine : engines_in_use()) {
    const std::optional<int> asked = (engine->*step)();
    if (asked && (status == 0 || engine == program_engine_)) status = *asked;
  }
  return status;
}

void Guest::retire() {
  // Closing stops the request too.
  const ActivityFrame shield(std::make_shared<Activity>());
  workspace_->close();
  for (Engine* engine : engines_in_use()) engine->flush();
  output_.give_up_streams();
}

void Guest::finalize(int status) {
  try {
    status = status_after(&Engine::finalize, status);
  } catch (...) {
    log(LogLevel::warn, "while ending: " + current_error().report());
  }
  std::ignore = std::fflush(nullptr);
  if (is_watched_) std::_Exit(status);
  exit_ahead_of_memory(status);
}

}  // namespace koine
