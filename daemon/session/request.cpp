// A request's life: its start, its deadline, and the one answer.
#include "daemon/session/request.h"

#include <algorithm>
#include <thread>

#include "daemon/access/scoped_methods.h"
#include "daemon/host/runtime.h"
#include "daemon/process/logging.h"
#include "daemon/session/batch.h"
#include "daemon/session/connection.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/log.h"
#include "protocol/envelope.h"
#include "protocol/json_writer.h"

namespace koine {
namespace {

using std::chrono::milliseconds;

/// A longer timeout would overflow the clock.
constexpr std::int64_t longest_timeout_ms = std::int64_t{1} << 40;

}  // namespace

Request::Request(Arrival arrival)
    : Activity(arrival.workspace ? arrival.workspace->scripts() : nullptr,
               arrival.workspace ? arrival.workspace->scripts()->root() : nullptr, arrival.connection->caller()),
      connection_(std::move(arrival.connection)),
      method_(arrival.method),
      id_(std::move(arrival.id)),
      params_(std::move(arrival.params)),
      queue_(std::move(arrival.workspace)),
      slot_(std::move(arrival.slot)),
      bytes_(arrival.bytes),
      timeout_(std::min(params_.count("timeout_ms", services().settings.waits.request), longest_timeout_ms)) {
  const std::string_view output = params_.string("output", "log");
  if (output == "log" || (output == "capture" && !id_)) return;
  output_ =
      std::make_unique<RequestOutput>(output == "stream" ? RequestOutput::Mode::stream : RequestOutput::Mode::capture,
                                      *connection_, id_.value_or(Value()), services().settings.limits.result_bytes);
}

Services& Request::services() const { return connection_->services(); }

std::shared_ptr<Request> Request::self() { return std::static_pointer_cast<Request>(shared_from_this()); }

void Request::start() {
  if (!queue_) return conclude(execute());
  // Before the deadline is set, since that may answer it and so finish the batch.
  if (slot_.batch) slot_.batch->enqueued(slot_.index, queue_);
  if (timeout_.count() > 0) {
    // Under the lock, since the deadline may pass, and the answer be given, before `at` returns.
    const std::lock_guard lock(mutex_);
    deadline_ = services().runtime.timers().at(arrival_ + timeout_, [request = self()] {
      request->abort(Error(Fault::timeout, "timed out after " + std::to_string(request->timeout_.count()) + " ms"));
    });
  }
  queue_->submit(self());
}

bool Request::needs_script_thread() const {
  return method_.spec.lane != Lane::workspace || params_.has("language") || params_.has("target");
}

bool Request::waits_for_its_batch() const { return slot_.batch && slot_.batch->has_open_before(slot_.index); }

Request::Reply Request::execute() {
  std::optional<RpcError> error;
  Value result;
  try {
    const ActivityFrame activity_frame(shared_from_this());
    check_stop();
    if (method_.spec.lane == Lane::thread_bound) queue_->keep_thread();
    result = connection_->admission().scope != nullptr ? run_scoped(*this) : method_.handler(*this);
  } catch (...) {
    error = current_rpc_error();
  }
  const bool due = decide();
  run_before_reply();
  if (!due) return {.due = false};
  if (stopped()) return stopped_reply(stop_reason(), others_have_stopped());
  if (error) return failure(std::move(*error), close_output());
  return success(std::move(result), close_output());
}

bool Request::decide() {
  const std::lock_guard lock(mutex_);
  return !decided_.exchange(true);
}

void Request::run_before_reply() {
  // Nothing is added once the request is decided.
  for (const auto& [owner, action] : std::exchange(before_reply_, {})) action();
}

bool Request::others_have_stopped() const {
  const auto patience = Clock::now() + milliseconds(services().settings.waits.give_up);
  while (frames() > 0 && Clock::now() < patience) std::this_thread::sleep_for(std::chrono::microseconds(250));
  return frames() == 0;
}

std::vector<Entry> Request::close_output() { return output_ ? output_->close() : std::vector<Entry>(); }

Request::Reply Request::success(Value result, std::vector<Entry> captured) {
  if (!id_) return {.text = {}, .result = std::move(result)};
  try {
    std::string text = begin_result(*id_);
    if (!captured.empty()) {
      std::vector<Entry> whole{{"value", std::move(result)}};
      whole.insert(whole.end(), captured.begin(), captured.end());
      result = Value::map(std::move(whole));
    }
    if (queue_) {
      queue_->handles().write(text, result);
    } else {
      write_plain(text, result);
    }
    return {.text = std::move(text += '}'), .result = std::move(result)};
  } catch (...) {
    return failure(current_rpc_error(), std::move(captured));
  }
}

Request::Reply Request::failure(RpcError error, std::vector<Entry> captured) const {
  if (!id_) {
    log(LogLevel::warn, "the notification " + std::string(method_.spec.name) + " failed: " + error.message);
    return {.code = static_cast<int>(error.code)};
  }
  if (connection_->admission().scope != nullptr) conceal_source(error);
  std::ranges::move(captured, std::back_inserter(error.data));
  return {.text = error_reply(*id_, error), .code = static_cast<int>(error.code)};
}

Request::Reply Request::stopped_reply(const Error& reason, bool has_stopped) {
  RpcError error(reason);
  if (error.code == Code::timed_out || error.code == Code::cancelled) error.data.emplace_back("stopped", has_stopped);
  if (!has_stopped) error.message += "; native code is still running";
  return failure(std::move(error), close_output());
}

void Request::conclude(Reply reply) {
  if (reply.due) answer(std::move(reply));
  // Timers and threads may keep this Activity for long, but have no use for the source and the arguments.
  params_ = {};
  std::unique_lock lock(mutex_);
  const auto late = std::move(after_reply_);
  lock.unlock();
  if (late) late(false);
}

void Request::answer(Reply reply) {
  services().metrics.count_answer(method_.spec.name, reply.code, Clock::now() - arrival_);
  log_answer(*this, reply.code);
  std::unique_lock lock(mutex_);
  auto afterwards = std::exchange(after_reply_, nullptr);
  const auto deadline = deadline_;
  lock.unlock();
  if (slot_.batch) {
    slot_.batch->answer(slot_.index, {.id = id_,
                                      .reply = std::move(reply.text),
                                      .result = std::move(reply.result),
                                      .afterwards = std::move(afterwards)});
  } else {
    if (id_) connection_->send(reply.text);
    if (afterwards) afterwards(reply.result.has_value());
  }
  if (deadline) services().runtime.timers().cancel(*deadline);
  connection_->retire(*this);
}

void Request::before_reply(const void* owner, std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  if (!decided_) before_reply_[owner] = std::move(action);
}

void Request::after_reply(std::function<void(bool)> action) {
  const std::lock_guard lock(mutex_);
  after_reply_ = std::move(action);
}

bool Request::abort(const Error& reason) {
  if (!queue_) return false;
  if (queue_->withdraw(*this)) {
    abort_unstarted(reason);
    return true;
  }
  const std::lock_guard lock(mutex_);
  if (decided_) return false;
  stop(reason);
  services().runtime.timers().after(milliseconds(services().settings.waits.give_up), [weak = std::weak_ptr(self())] {
    if (const auto request = weak.lock()) request->give_up();
  });
  return true;
}

void Request::abort_unstarted(const Error& reason) {
  if (decide()) answer(stopped_reply(reason, true));
}

void Request::give_up() {
  // One that has stepped aside runs no code: it only waits for the request in front of it to leave its stack.
  const bool has_stopped = queue_->has_stepped_aside(*this) || frames() == 0;
  if (!decide()) return;
  if (!has_stopped)
    log(LogLevel::warn, "a request cannot be stopped, and its workspace stays busy; status shows what it runs");
  answer(stopped_reply(stop_reason(), has_stopped));
}

void Request::write(Stream stream, std::string_view text) {
  try {
    if (output_ && output_->write(stream, text)) return;
  } catch (const Error& error) {
    if (error.fault() != Fault::limit) throw;
    // A script that caught this and printed on would lose output without a word.
    stop(Error(Fault::exhausted, error.what()));
    return check_stop();
  }
  Activity::write(stream, text);
}

void Request::await(Signal& signal, const std::atomic<bool>& done) {
  queue_ ? queue_->await(*this, signal, done) : Activity::await(signal, done);
}

std::optional<milliseconds> Request::callback_budget() const {
  if (pending()) return std::nullopt;
  return stop_times().background;
}

}  // namespace koine
