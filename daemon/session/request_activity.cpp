#include "daemon/session/request_activity.h"

#include <algorithm>
#include <thread>

#include "daemon/isolation/isolated_workspace.h"
#include "daemon/process/logging.h"
#include "daemon/session/batch.h"
#include "daemon/session/connection.h"
#include "daemon/session/request_description.h"
#include "daemon/session/sandboxes.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/log.h"
#include "kobject/text.h"

namespace koine {
namespace {

/// Null for a control method. The scripts of the common process never run for a sandbox's own workspace.
std::shared_ptr<HostedWorkspace> workspace_for(const Request::Arrival& asked) {
  if (!asked.workspace) return nullptr;
  const bool stays_outside = asked.workspace->is_sandbox() && !goes_to_workspace(asked.method.permission, asked.params);
  return stays_outside ? asked.workspace->companion() : asked.workspace->scripts();
}

/// Its caller is shown no stack, so nobody else would learn where it failed.
void log_concealed_failure(const Request& request, const Error& error, bool is_about_result) {
  const bool is_a_scripts = is_about_result || error.fault() == Fault::script || !error.detail().stack.empty();
  if (!is_a_scripts || error.is_stop() || !is_logged(LogLevel::error)) return;
  const std::string report = scrub_utf8(error.report().substr(0, std::size_t{64} << 10U));
  log_with(LogLevel::error, "a scoped token's request failed: " + report, log_fields(request));
}

}  // namespace

using std::chrono::milliseconds;

RequestActivity::RequestActivity(Request::Arrival&& asked) : RequestActivity(workspace_for(asked), std::move(asked)) {}

RequestActivity::RequestActivity(const std::shared_ptr<HostedWorkspace>& workspace, Request::Arrival&& asked)
    : AwaitedActivity(workspace, workspace ? workspace->root() : nullptr, asked.connection->caller()),
      request_(std::move(asked)) {}

std::shared_ptr<RequestActivity> RequestActivity::self() {
  return std::static_pointer_cast<RequestActivity>(shared_from_this());
}

milliseconds RequestActivity::time_to_stop() const { return milliseconds(request_.services().settings.waits.give_up); }

void RequestActivity::start() {
  const auto& queue = request_.queue();
  if (!queue) {
    Services& services = request_.services();
    if (!request_.method().spec.inspects_processes || !services.workspaces.has_isolated()) return conclude(execute());
    return services.threads.plain_workers().run([self = self()] { self->conclude(self->execute()); });
  }
  // Before the deadline is set, since that may answer it and so finish the batch.
  if (const ReplySlot& slot = request_.slot(); slot.batch)
    slot.batch->enqueued(slot.index, queue, request_.is_concurrent());
  set_deadline();
  queue->submit(self());
}

void RequestActivity::set_deadline() {
  // A longer timeout would overflow the clock.
  constexpr std::int64_t longest_ms = std::int64_t{1} << 40;
  Services& services = request_.services();
  const auto ms = std::min(request_.params().count("timeout_ms", services.settings.waits.request), longest_ms);
  if (ms == 0) return;
  // The deadline may pass before `at` returns, and whoever answers then needs the ticket.
  reply_.unless_claimed([&] {
    deadline_ = services.threads.timers().at(request_.arrival() + milliseconds(ms), [late = self(), ms] {
      late->abort(Error(Fault::timeout, "timed out after " + std::to_string(ms) + " ms"));
    });
  });
}

std::optional<Reply::Message> RequestActivity::execute() {
  std::optional<RpcError> error;
  Value result;
  bool has_result = false;
  try {
    const ActivityFrame frame(shared_from_this());
    check_stop();
    std::optional<IsolatedWorkspace::Visit> visit;
    IsolatedWorkspace* const isolated = request_.queue() ? request_.queue()->isolated() : nullptr;
    if (isolated != nullptr && workspace() != request_.queue()->companion()) {
      start_sandbox_if_due(request_);
      visit.emplace(*isolated, request_.params().string("output", "log") != "log", request_.is_concurrent());
    }
    if (request_.method().spec.lane == Lane::thread_bound) request_.queue()->keep_thread();
    result = request_.method().handler(request_);
    has_result = true;
    if (request_.is_confined()) check_plain(result, "a scoped token", "in the result");
  } catch (...) {
    if (request_.is_confined()) log_concealed_failure(request_, current_error(), has_result);
    error = current_rpc_error();
  }
  const bool is_due = reply_.claim();
  reply_.run_beforehand();
  if (!is_due) return std::nullopt;
  if (stopped()) return stopped_reply(stop_reason(), others_have_stopped());
  if (heir_) pass_to(heir_);
  return error ? reply_.failure(std::move(*error)) : reply_.success(std::move(result));
}

bool RequestActivity::others_have_stopped() const {
  const auto patience = Clock::now() + time_to_stop();
  while (frames() > 0 && Clock::now() < patience) std::this_thread::sleep_for(std::chrono::microseconds(250));
  return frames() == 0;
}

Reply::Message RequestActivity::stopped_reply(const Error& reason, bool has_stopped) {
  RpcError error(reason);
  if (error.code == Code::timed_out || error.code == Code::cancelled) error.data.emplace_back("stopped", has_stopped);
  if (!has_stopped) error.message += "; native code is still running";
  return reply_.failure(std::move(error));
}

void RequestActivity::conclude(std::optional<Reply::Message> message) {
  if (message) answer(std::move(*message));
  // Timers and threads may keep this Activity for long, but have no use for the source and the arguments.
  request_.forget_params();
  reply_.fail_late_action();
}

void RequestActivity::answer(Reply::Message message) {
  reply_.send(std::move(message));
  if (deadline_) request_.services().threads.timers().cancel(*deadline_);
  request_.connection().retire(*this);
}

bool RequestActivity::abort(const Error& reason) {
  if (!request_.queue()) return false;
  if (request_.queue()->withdraw(*this)) {
    abort_unstarted(reason);
    return true;
  }
  return reply_.unless_claimed([&] {
    stop(reason);
    request_.services().threads.timers().after(time_to_stop(), [weak = std::weak_ptr(self())] {
      if (const auto stuck = weak.lock()) stuck->give_up();
    });
  });
}

void RequestActivity::abort_unstarted(const Error& reason) {
  if (reply_.claim()) answer(stopped_reply(reason, true));
}

void RequestActivity::give_up() {
  // One that has stepped aside runs no code: it only waits for the request in front of it to leave its stack.
  const WorkspaceQueue& queue = *request_.queue();
  const bool has_stopped =
      queue.has_stepped_aside(*this) || frames() == 0 || (queue.isolated() != nullptr && queue.isolated()->end());
  if (!reply_.claim()) return;
  if (!has_stopped)
    log(LogLevel::warn, "a request cannot be stopped, and its workspace stays busy; status shows what it runs");
  answer(stopped_reply(stop_reason(), has_stopped));
}

void RequestActivity::write(Stream stream, std::string_view text) {
  try {
    if (reply_.print(stream, text)) return;
  } catch (const Error& error) {
    if (error.fault() != Fault::limit) throw;
    // A script that caught this and printed on would lose output without a word.
    stop(Error(Fault::exhausted, error.what()));
    return check_stop();
  }
  Activity::write(stream, text);
}

void RequestActivity::await(Signal& signal, const std::atomic<bool>& done) {
  request_.queue() ? request_.queue()->await(*this, signal, done) : Activity::await(signal, done);
}

std::optional<milliseconds> RequestActivity::callback_budget() const {
  if (pending()) return std::nullopt;
  return stop_times().background;
}

}  // namespace koine
