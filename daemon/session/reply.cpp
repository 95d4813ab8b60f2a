#include "daemon/session/reply.h"

#include <algorithm>

#include "daemon/process/logging.h"
#include "daemon/session/batch.h"
#include "daemon/session/connection.h"
#include "daemon/session/request_description.h"
#include "daemon/session/request_recorder.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/path.h"
#include "kobject/text.h"
#include "protocol/json_writer.h"
#include "store/store.h"

namespace koine {

Reply::Reply(const Request& request) : request_(request), output_(RequestOutput::of(request)) {}

bool Reply::claim() {
  return unless_claimed([this] { claimed_.store(true, std::memory_order_release); });
}

bool Reply::unless_claimed(FunctionRef<void()> action) {
  const std::lock_guard lock(mutex_);
  if (claimed_) return false;
  action();
  return true;
}

void Reply::beforehand(const void* owner, std::function<void()> action) {
  unless_claimed([&] { beforehand_[owner] = std::move(action); });
}

void Reply::run_beforehand() {
  if (beforehand_.empty()) return;
  for (const auto& [owner, action] : std::exchange(beforehand_, {})) action();
}

void Reply::afterwards(std::function<void(bool)> action) {
  const std::lock_guard lock(mutex_);
  afterwards_ = std::move(action);
  has_had_afterwards_ = true;
}

std::function<void(bool)> Reply::take_afterwards() {
  if (!has_had_afterwards_) return nullptr;
  const std::lock_guard lock(mutex_);
  return std::exchange(afterwards_, nullptr);
}

void Reply::fail_late_action() {
  if (const auto late = take_afterwards()) late(false);
}

void Reply::write_result(std::string& text, const Value& result) const {
  // A job's handles are made for each client that asks. This finds out whether its result can be sent at all.
  if (request_.is_detached()) return write_value(text, result, [](const Ref&) { return std::string(); });
  if (const auto& home = home_ ? *home_ : request_.queue()) return home->handles().write(text, result);
  if (!home_) return write_plain(text, result);
  write_value(text, result, [](const Ref&) -> std::string {
    throw Error(Fault::not_found, "the workspace has ended, so it can hold no handle");
  });
}

Reply::Message Reply::success(Value result) {
  std::vector<Entry> captured = close_output();
  if (!request_.id()) return {.result = std::move(result)};
  try {
    std::string text = begin_result(*request_.id());
    if (!captured.empty()) {
      std::vector<Entry> whole{{"value", std::move(result)}};
      whole.insert(whole.end(), captured.begin(), captured.end());
      result = Value::map(std::move(whole));
    }
    write_result(text, result);
    return {.text = std::move(text += '}'), .result = std::move(result)};
  } catch (...) {
    return failure(current_rpc_error(), std::move(captured));
  }
}

Reply::Message Reply::failure(RpcError error, std::vector<Entry> captured) const {
  if (!request_.id()) {
    log(LogLevel::warn, "the notification " + std::string(request_.method().spec.name) +
                            " failed: " + scrub_utf8(error.message.substr(0, 4096)));
    return {.code = static_cast<int>(error.code)};
  }
  if (request_.is_confined()) conceal_source(error);
  std::ranges::move(captured, std::back_inserter(error.data));
  if (request_.is_detached()) return {.code = static_cast<int>(error.code), .error = std::move(error)};
  return {.text = error_reply(*request_.id(), error), .code = static_cast<int>(error.code)};
}

void Reply::send(Message message) {
  if (const auto recorder = request_.recorder()) {
    return message.error ? recorder->finish(std::move(*message.error)) : recorder->finish(std::move(*message.result));
  }
  record(message.code);
  auto action = take_afterwards();
  if (const ReplySlot& slot = request_.slot(); slot.batch) {
    const Storing storing = storing_of(message);
    return slot.batch->answer(slot.index, {.id = request_.id(),
                                           .reply = std::move(message.text),
                                           .result = std::move(message.result),
                                           .afterwards = std::move(action),
                                           .storing = storing});
  }
  const bool succeeded = message.result.has_value();
  if (Connection& connection = request_.connection(); request_.id()) {
    const bool waits = connection.waits_for_store() && request_.method().spec.storing != Storing::ignored;
    waits ? hold(std::move(message), action) : connection.send_at_once(message.text);
  }
  if (action) action(succeeded);
}

void Reply::hold(Message message, const std::function<void(bool)>& action) const {
  StoreGate::Message held;
  if (storing_of(message) == Storing::needed) {
    held.instead = [id = *request_.id()](const Error& failure) { return error_reply(id, RpcError(failure)); };
    if (action) held.withdrawn = [action] { action(false); };
  } else {
    held.instead = [text = message.text](const Error&) { return text; };
  }
  held.text = std::move(message.text);
  request_.connection().hold(std::move(held));
}

Storing Reply::storing_of(const Message& message) const {
  const Storing usual = request_.method().spec.storing;
  Durability& durability = request_.services().store.durability();
  if (usual != Storing::needed || durability.has_stored_all() || !durability.failure()) return usual;
  // A refusal says more than the failure would: that nothing has happened.
  if (message.code == static_cast<int>(Code::store_unavailable)) return Storing::awaited;
  const bool has_read = message.code == 0 || message.code == static_cast<int>(Code::not_found);
  return has_read && reads_only_what_is_stored() ? Storing::awaited : usual;
}

bool Reply::reads_only_what_is_stored() const {
  const Params& params = request_.params();
  const Value* const path = params.find("path");
  if (request_.method().permission.right != Right::read || path == nullptr) return false;
  if (params.has("target") || params.has("language")) return false;
  const auto is_untagged = [](const Value& step) {
    return step.is(Value::Type::string) || step.is(Value::Type::integer);
  };
  try {
    const Path steps = parse_path(*path);
    return std::ranges::all_of(steps, is_untagged) && request_.services().store.has_stored(steps);
  } catch (const Error&) {
    return false;
  }
}

void Reply::record(int code) const {
  const auto elapsed = Clock::now() - request_.arrival();
  request_.services().metrics.count_answer(request_.method().spec.name, code, elapsed);
  if (!is_logged(LogLevel::debug)) return;
  LogFields fields = log_fields(request_);
  fields.emplace_back("code", code);
  fields.emplace_back("elapsed_us", std::chrono::duration_cast<std::chrono::microseconds>(elapsed).count());
  log_with(LogLevel::debug, "answered", fields);
}

}  // namespace koine
