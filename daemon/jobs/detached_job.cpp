#include "daemon/jobs/detached_job.h"

#include <algorithm>

#include "daemon/jobs/detached_jobs.h"
#include "daemon/session/batch.h"
#include "daemon/session/connection.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "peer/encoding.h"

namespace koine {
namespace {

bool holds_object(const Value& value) {
  if (value.is(Value::Type::list)) return std::ranges::any_of(value.as_list().items, holds_object);
  if (!value.is(Value::Type::map)) return value.is(Value::Type::object);
  return std::ranges::any_of(value.as_map().entries, [](const Entry& entry) {
    return holds_object(entry.first) || holds_object(entry.second);
  });
}

std::size_t weight_of_outcome(const std::variant<Value, RpcError>& outcome) {
  const auto* const error = std::get_if<RpcError>(&outcome);
  if (error == nullptr) return peer::weight_of(std::get<Value>(outcome));
  return error->message.size() + peer::weight_of(Value::map(error->data));
}

std::shared_ptr<RequestActivity> shared(RequestActivity& request) {
  return std::static_pointer_cast<RequestActivity>(request.shared_from_this());
}

}  // namespace

DetachedJob::DetachedJob(DetachedJobs& table, std::string id, const Request& asked)
    : table_(table),
      id_(std::move(id)),
      method_(asked.method().spec.name),
      owner_(asked.queue()->owner()),
      workspace_name_(asked.queue()->name()),
      workspace_(asked.queue()),
      arrival_(asked.arrival()) {}

DetachedJob::~DetachedJob() {
  const auto workspace = plain_result_ ? nullptr : workspace_.lock();
  if (workspace) workspace->handles().let_go(result_.lock());
}

std::shared_ptr<RequestActivity> DetachedJob::make_request(const Request& asked) {
  auto request = std::make_shared<RequestActivity>(Request::Arrival{.connection = asked.connection().shared_from_this(),
                                                                    .method = *asked.services().methods.find(method_),
                                                                    .id = id_,
                                                                    .params = asked.params(),
                                                                    .workspace = asked.queue(),
                                                                    .bytes = asked.bytes(),
                                                                    .recorder = weak_from_this()});
  request_ = request;
  return request;
}

bool DetachedJob::cancel(const Error& reason) {
  const auto request = request_.lock();
  return request && request->abort(reason);
}

std::string_view DetachedJob::state(const Lock&) const {
  if (!finished_at_) return has_begun_ ? "running" : "queued";
  if (!error_) return "succeeded";
  return error_->code == Code::cancelled ? "cancelled" : "failed";
}

Value DetachedJob::describe(const WorkspaceOwner& asker) const {
  const Lock lock(mutex_);
  const auto elapsed = finished_at_.value_or(Clock::now()) - arrival_;
  return Value::map({{"job", id_},
                     {"workspace", asker.is_guest() ? workspace_name_ : owner_.qualify(workspace_name_)},
                     {"state", state(lock)},
                     {"method", method_},
                     {"elapsed_ms", std::chrono::duration_cast<std::chrono::milliseconds>(elapsed).count()}});
}

void DetachedJob::begin() {
  const Lock lock(mutex_);
  has_begun_ = true;
}

void DetachedJob::print(Stream stream, std::string_view text) {
  record([&] { transcript_.add(stream, text); });
}

void DetachedJob::display(const Value& bundle) {
  record([&] { transcript_.add(bundle); });
}

void DetachedJob::record(FunctionRef<void()> add) {
  const Lock lock(mutex_);
  add();
  transcript_.trim(table_.services().settings.limits.job_output_bytes);
  table_.fit_output(*this, transcript_);
  for (Waiter& waiter : std::exchange(awaiting_output_, {})) answer_soon(std::move(waiter));
}

void DetachedJob::finish(std::variant<Value, RpcError> outcome) {
  const std::size_t weight = weight_of_outcome(outcome);
  auto* const result = std::get_if<Value>(&outcome);
  const bool is_live = result != nullptr && holds_object(*result);
  // The table may forget it from here on.
  const auto self = shared_from_this();
  const Lock lock(mutex_);
  if (!table_.fit_outcome(*this, weight, transcript_)) {
    const std::size_t limit = table_.services().settings.limits.job_bytes;
    error_.emplace(DetachedJobs::no_room("size of the job's result", owner_, limit, "max-job-bytes"));
  } else if (result == nullptr) {
    error_ = std::move(std::get<RpcError>(outcome));
  } else {
    const auto kept = std::make_shared<const Value>(std::move(*result));
    result_ = kept;
    if (!is_live) plain_result_ = kept;
    if (const auto workspace = is_live ? workspace_.lock() : nullptr) workspace->handles().keep(kept);
  }
  finished_at_ = Clock::now();
  awaiting_output_.splice(awaiting_output_.end(), awaiting_outcome_);
  for (Waiter& waiter : std::exchange(awaiting_output_, {})) answer_soon(std::move(waiter));
}

void DetachedJob::answer_when(const Lock&, bool is_ready, std::list<Waiter>& waiters, Waiter waiter) {
  if (is_ready) return answer_soon(std::move(waiter));
  std::erase_if(waiters, [](const Waiter& other) { return other.request.expired(); });
  waiters.push_back(std::move(waiter));
}

void DetachedJob::answer_soon(Waiter waiter) {
  // A long answer must hold up neither the job nor the thread that reads sockets.
  table_.services().threads.plain_workers().run([self = shared_from_this(), waiter = std::move(waiter)] {
    if (const auto request = waiter.request.lock())
      request->answer_with([&] { return waiter.answer(*self, *request); });
  });
}

void DetachedJob::tell_outcome(RequestActivity& waiter) {
  const Lock lock(mutex_);
  answer_when(lock, finished_at_.has_value(), awaiting_outcome_,
              {.request = shared(waiter), .answer = &DetachedJob::outcome_for});
}

Value DetachedJob::outcome_for(RequestActivity& waiter) const {
  if (error_) throw RpcError(*error_);
  const auto result = result_.lock();
  if (!result) throw Error(Fault::not_found, "the job's result held handles, which have ended with its workspace");
  const auto workspace = workspace_.lock();
  waiter.reply().write_result_for(workspace);
  // The batch then keeps a sandbox's objects from its other members.
  if (const ReplySlot& slot = waiter.request().slot(); slot.batch) slot.batch->enqueued(slot.index, workspace, false);
  return *result;
}

void DetachedJob::tell_output(RequestActivity& reader, std::size_t since, bool waits) {
  const auto answer = [since, waits](DetachedJob& job, RequestActivity& request) {
    request.reply().write_result_for(nullptr);
    const Lock lock(job.mutex_);
    std::vector<Entry> page = job.transcript_.read(since);
    if (waits) page.emplace_back("done", job.finished_at_.has_value());
    return Value::map(std::move(page));
  };
  const Lock lock(mutex_);
  if (since > transcript_.end()) {
    throw Error(Fault::invalid, "the parameter 'since' is past the end of the job's output, which is at " +
                                    std::to_string(transcript_.end()));
  }
  answer_when(lock, !waits || finished_at_ || since < transcript_.end(), awaiting_output_,
              {.request = shared(reader), .answer = answer});
}

}  // namespace koine
