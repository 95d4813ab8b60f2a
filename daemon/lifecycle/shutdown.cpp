#include "daemon/lifecycle/shutdown.h"

#include <cstdio>
#include <cstdlib>
#include <future>
#include <thread>

#include "daemon/process/logging.h"
#include "daemon/session/cluster.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "daemon/transport/open_links.h"
#include "kobject/log.h"
#include "store/store.h"

namespace koine {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// Lets the last replies reach their sockets.
constexpr auto last_writes = 15ms;
constexpr auto least_patience = 500ms;

}  // namespace

void Shutdown::stop() {
  hurried_ = true;
  news_.notify();
  begin();
}

void Shutdown::finish() { begin(); }

void Shutdown::begin() {
  services_.stopping = true;
  if (!begun_.exchange(true)) std::thread([this] { run(); }).detach();
}

void Shutdown::run() {
  const Settings& settings = services_.settings;
  const milliseconds grace(settings.waits.shutdown);
  const auto& engines = services_.host.engines().all();
  end_requests();
  for (Engine* engine : engines) {
    if (!hurried_ && !abandoned_) run_scripts(0ms, [engine] { engine->finish(); });
  }
  for (const auto& step : steps_) run_scripts(grace, step);

  static std::atomic<int> status = 0;
  for (const auto step : {&Engine::run_exit_hooks, &Engine::finalize}) {
    for (Engine* engine : engines) {
      run_scripts(grace / 2, [engine, step] {
        if (const int asked = (engine->*step)().value_or(0); asked != 0 && status == 0) status = asked;
      });
    }
  }
  const int outcome = hurried_ ? 0 : status.load();
  if (services_.cluster != nullptr) services_.cluster->leave();
  if (last_step_) last_step_();
  if (!services_.store.close()) fail_with(EXIT_FAILURE);
  see_clients_off();
  log(LogLevel::info, "stopped");
  exit_after_log(failure_ != 0 ? failure_.load() : outcome);
}

void Shutdown::see_clients_off() const {
  const Waits& waits = services_.settings.waits;
  const auto done = std::make_shared<std::promise<void>>();
  const auto delivered = done->get_future();
  loop_.post([this, done, patience = std::max(milliseconds(waits.shutdown), least_patience)] {
    open_links_.see_off(patience, [done] { done->set_value(); });
  });
  delivered.wait_for(milliseconds(waits.peer));
}

void Shutdown::end_requests() const {
  const auto wait_for_answers = [this](milliseconds longest) {
    const auto until = Clock::now() + longest;
    while (services_.unanswered > 0 && Clock::now() < until) std::this_thread::sleep_for(2ms);
  };
  if (services_.unanswered == 0) return;
  const Waits& waits = services_.settings.waits;
  wait_for_answers(milliseconds(services_.settings.is_private() ? 0 : waits.shutdown));
  const Error reason(Fault::cancelled, "the daemon is stopping");
  for (const auto& workspace : services_.workspaces.all()) workspace->abort_all(reason);
  wait_for_answers(milliseconds(waits.give_up) + last_writes);
  std::this_thread::sleep_for(last_writes);
}

void Shutdown::start_task(const std::function<void()>& task) const {
  // A program's hooks and finalizers may use what is bound to its thread, such as a sqlite3 connection.
  if (services_.settings.is_private() && !hurried_) {
    for (const auto& workspace : services_.workspaces.all()) {
      if (workspace->lend_thread(task)) return;
    }
  }
  services_.threads.run_script(task);
}

void Shutdown::run_scripts(Clock::duration patience, std::function<void()> body) {
  const auto activity = std::make_shared<Activity>();
  const auto done = std::make_shared<std::atomic<bool>>(false);
  start_task([this, activity, done, body = std::move(body)] {
    try {
      const ActivityFrame activity_frame(activity);
      body();
    } catch (...) {
      const Error error = current_error();
      log(error.fault() == Fault::cancelled ? LogLevel::info : LogLevel::warn, "while stopping: " + error.report());
    }
    *done = true;
    news_.notify();
  });
  const auto wait_for = [&](Clock::duration longest) {
    const auto until = Clock::now() + longest;
    while (!*done && news_.wait(until)) {
    }
  };
  while (!*done && !hurried_) news_.wait();
  wait_for(patience);
  if (*done) return;
  activity->stop(Error(Fault::cancelled, "the daemon is stopping"));
  wait_for(stop_times().grace + 50ms);
}

}  // namespace koine
