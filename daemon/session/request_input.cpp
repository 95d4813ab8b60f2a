#include "daemon/session/request_input.h"

#include "daemon/session/client_callback.h"
#include "daemon/session/connection.h"
#include "daemon/session/request.h"
#include "protocol/json_reader.h"
#include "protocol/json_writer.h"
#include "protocol/scalars.h"

namespace koine {
namespace {

/// A string is a whole line. Bytes are exact, since the end of a file may have no line end.
Value line_in(const RpcResponse& response) {
  using Type = Value::Type;
  const Value& json = response.payload;
  if (response.failed) throw error_from_client(json, "InputError");
  check_refused(json);
  if (json.is_null()) return json;
  if (json.is(Type::string)) return json.as_string().ends_with('\n') ? json : Value(json.as_string() + '\n');
  const Value* const tag = json.is(Type::map) ? json.as_map().find("$k") : nullptr;
  const Value* const digits = tag != nullptr && *tag == "bytes" ? json.as_map().find("value") : nullptr;
  if (digits != nullptr && digits->is(Type::string)) {
    if (auto bytes = read_base64(digits->as_string())) return std::move(bytes->data);
  }
  throw Error(Fault::invalid, "the client must answer an input request with a string, bytes or null");
}

}  // namespace

std::optional<std::string> RequestInput::read_line(const Prompt& prompt) {
  if (closed_) return std::nullopt;
  check_stop();
  std::string params;
  write_plain(params, Value::map({{"request", request_.id().value_or(Value())},
                                  {"prompt", prompt.text},
                                  {"password", prompt.password}}));
  Connection& connection = request_.connection();
  const auto answer = connection.ask("input", params, line_in);

  std::unique_lock lock(mutex_);
  const auto place = readers_.insert(readers_.end(), &answer->signal);
  lock.unlock();
  std::exception_ptr stop;
  try {
    while (!answer->arrived && !closed_) answer->signal.wait();
  } catch (...) {
    stop = std::current_exception();
  }
  connection.forget(*answer);
  lock.lock();
  readers_.erase(place);
  lock.unlock();

  if (stop) std::rethrow_exception(stop);
  // A hang-up that also stops the request must not look like the end of input.
  check_stop();
  if (!answer->arrived) return std::nullopt;
  if (answer->failure) std::rethrow_exception(answer->failure);
  if (!answer->result || answer->result->is_null()) return std::nullopt;
  return answer->result->as_string();
}

void RequestInput::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  for (Signal* reader : readers_) reader->notify();
}

}  // namespace koine
