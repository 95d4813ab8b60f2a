#include "daemon/session/request_activity.h"

#include <algorithm>
#include <thread>

#include "daemon/isolation/isolated_workspace.h"
#include "daemon/process/logging.h"
#include "daemon/session/batch.h"
#include "daemon/session/connection.h"
#include "daemon/session/request_description.h"
#include "daemon/session/request_recorder.h"
#include "daemon/session/sandboxes.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/log.h"
#include "kobject/text.h"
#include "protocol/wire_bundle.h"

namespace koine {
namespace {

/// Null for a control method. The scripts of the common process never run for a sandbox's own workspace.
const std::shared_ptr<HostedWorkspace>& workspace_for(const Request::Arrival& asked) {
  static const std::shared_ptr<HostedWorkspace> none;
  if (!asked.workspace) return none;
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

std::chrono::milliseconds timeout_of(const Request& request) {
  // A longer timeout would overflow the clock.
  constexpr std::int64_t longest_ms = std::int64_t{1} << 40;
  // No scoped token may run for longer than the daemon's deadline, and so neither may its jobs.
  const bool is_unbounded = request.is_detached() && request.connection().admission().scope == nullptr;
  const std::int64_t usual = is_unbounded ? 0 : request.services().settings.waits.request;
  return std::chrono::milliseconds(std::min(request.params().count("timeout_ms", usual), longest_ms));
}

bool has_output(const MethodSpec& method) { return std::ranges::count(method.params, "output", &ParamSpec::name) > 0; }

}  // namespace

using std::chrono::milliseconds;

RequestActivity::RequestActivity(Request::Arrival&& asked) : RequestActivity(workspace_for(asked), std::move(asked)) {}

RequestActivity::RequestActivity(const std::shared_ptr<HostedWorkspace>& workspace, Request::Arrival&& asked)
    : AwaitedActivity(workspace, workspace ? workspace->root() : nullptr, asked.connection->caller()),
      request_(std::move(asked)),
      timeout_(timeout_of(request_)),
      input_(request_.params().boolean("input", false) ? std::make_unique<RequestInput>(request_) : nullptr) {}

std::shared_ptr<RequestActivity> RequestActivity::self() {
  return std::static_pointer_cast<RequestActivity>(shared_from_this());
}

milliseconds RequestActivity::time_to_stop() const { return milliseconds(request_.services().settings.waits.give_up); }

void RequestActivity::start() {
  if (request_.method().starter) return run_starter();
  const auto& queue = request_.queue();
  if (!queue) {
    Services& services = request_.services();
    if (!request_.method().spec.inspects_processes || !services.workspaces.has_isolated()) return conclude(execute());
    return services.threads.plain_workers().run([self = self()] { self->conclude(self->execute()); });
  }
  // Before the deadline is set, since that may answer it and so finish the batch.
  if (const ReplySlot& slot = request_.slot(); slot.batch)
    slot.batch->enqueued(slot.index, queue, request_.is_concurrent());
  if (request_.is_detached()) {
    set_deadline();
  } else if (timeout_.count() != 0) {
    needs_timer_ = true;
    request_.connection().set_deadlines_by(request_.arrival() + timeout_);
  }
  queue->submit(self());
}

void RequestActivity::run_starter() {
  // In a request that detaches, the timeout is the job's.
  if (!request_.queue()) set_deadline();
  try {
    request_.method().starter(*this);
  } catch (...) {
    answer_with([]() -> Value { throw; });
  }
}

void RequestActivity::answer_with(FunctionRef<Value()> outcome) {
  if (!reply_.claim()) return;
  Reply::Message message;
  try {
    message = reply_.success(outcome());
  } catch (...) {
    message = reply_.failure(current_rpc_error());
  }
  answer(std::move(message));
}

std::optional<Clock::time_point> RequestActivity::deadline() const {
  return timeout_.count() != 0 && pending() ? std::optional(request_.arrival() + timeout_) : std::nullopt;
}

void RequestActivity::set_deadline() {
  Services& services = request_.services();
  const auto ms = timeout_.count();
  if (ms == 0) return;
  // The deadline may pass before `at` returns, and whoever answers then needs the ticket.
  reply_.unless_claimed([&] {
    deadline_ = services.threads.timers().at(request_.arrival() + timeout_, [late = self(), ms] {
      late->abort(Error(Fault::timeout, "timed out after " + std::to_string(ms) + " ms"));
    });
  });
}

std::optional<Reply::Message> RequestActivity::execute(bool overtakes) {
  std::optional<RpcError> error;
  Value result;
  bool has_result = false;
  try {
    const ActivityFrame frame(shared_from_this());
    check_stop();
    if (const auto recorder = request_.recorder()) recorder->begin();
    std::optional<IsolatedWorkspace::Visit> visit;
    IsolatedWorkspace* const isolated = request_.queue() ? request_.queue()->isolated() : nullptr;
    if (isolated != nullptr && workspace() != request_.queue()->companion()) {
      start_sandbox_if_due(request_);
      visit.emplace(*isolated,
                    IsolatedWorkspace::Visit::Manner{.has_output = has_output(request_.method().spec),
                                                     .asks_for_output = reply_.takes_output(),
                                                     .is_concurrent = request_.is_concurrent() || overtakes});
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
  if (input_) input_->close();
  reply_.run_beforehand();
  const bool was_stopped = stopped();
  is_due && !was_stopped ? call_.end(*this) : call_.end();
  if (!is_due) return std::nullopt;
  if (was_stopped) return stopped_reply(stop_reason(), others_have_stopped());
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
  if (!request_.is_detached()) request_.connection().retire(*this);
}

bool RequestActivity::abort(const Error& reason) {
  if (request_.method().starter) {
    if (!reply_.claim()) return false;
    RpcError error(reason);
    // What it waited for goes on.
    error.data.emplace_back("waiting", true);
    answer(reply_.failure(std::move(error)));
    return true;
  }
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

bool RequestActivity::deliver(FunctionRef<bool()> output) {
  try {
    return output();
  } catch (const Error& error) {
    if (error.fault() != Fault::limit) throw;
    // A script that caught this and printed on would lose output without a word.
    stop(Error(Fault::exhausted, error.what()));
    check_stop();
    return true;
  }
}

void RequestActivity::write(Stream stream, std::string_view text) {
  if (!deliver([&] { return reply_.print(stream, text); })) Activity::write(stream, text);
}

void RequestActivity::display(const Value& bundle) {
  if (bundle.is_null()) return;
  if (!deliver([&] { return reply_.takes_output() && reply_.display(wire_bundle(bundle)); })) Activity::display(bundle);
}

std::optional<std::string> RequestActivity::read_line(const Prompt& prompt) {
  return takes_input() ? input_->read_line(prompt) : std::nullopt;
}

void RequestActivity::await(Signal& signal, const std::atomic<bool>& done) {
  request_.queue() ? request_.queue()->await(*this, signal, done) : Activity::await(signal, done);
}

std::optional<milliseconds> RequestActivity::callback_budget() const {
  if (pending()) return std::nullopt;
  return stop_times().background;
}

}  // namespace koine
