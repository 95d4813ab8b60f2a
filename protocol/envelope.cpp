#include "protocol/envelope.h"

#include <array>
#include <charconv>
#include <limits>

#include "protocol/json_writer.h"

namespace koine {
namespace {

using Type = Value::Type;

bool may_be_id(const Value& id) {
  return id.is_null() || id.is(Type::string) || id.is(Type::integer) || id.is(Type::big_integer) || id.is(Type::real);
}

bool may_be_params(const Value& json) { return json.is(Type::map) || json.is(Type::list) || json.is(Type::object); }

constexpr std::string_view opening_with_id = R"({"jsonrpc":"2.0","id":)";
constexpr std::size_t usual_message_bytes = 128;

std::string empty_message() {
  std::string message;
  message.reserve(usual_message_bytes);
  return message;
}

void begin_with_id(std::string& message, const Value& id) { write_plain(message = opening_with_id, id); }

struct Members {
  Value* version = nullptr;
  Value* id = nullptr;
  Value* method = nullptr;
  Value* params = nullptr;
  Value* result = nullptr;
  Value* error = nullptr;
};

Members members_of(Map& map) {
  Members members;
  for (auto& [key, value] : map.entries) {
    const std::string_view name = key.as_string();
    if (name == "jsonrpc") members.version = &value;
    if (name == "id") members.id = &value;
    if (name == "method") members.method = &value;
    if (name == "params") members.params = &value;
    if (name == "result") members.result = &value;
    if (name == "error") members.error = &value;
  }
  return members;
}

}  // namespace

Envelope read_envelope(Value& json) {
  Value id;
  const auto invalid = [&](const char* cause) {
    return InvalidEnvelope{.id = id, .error = {Code::invalid_request, cause}};
  };
  if (!json.is(Type::map)) return invalid("a request must be a JSON object");
  const Members members = members_of(json.as_map());
  if (members.id != nullptr) {
    if (!may_be_id(*members.id)) return invalid("'id' must be a string, a number or null");
    id = std::move(*members.id);
  }
  if (members.version == nullptr || !members.version->is(Type::string) || members.version->as_string() != "2.0") {
    return invalid(R"('jsonrpc' must be "2.0")");
  }
  if (members.method == nullptr && members.id != nullptr && (members.result != nullptr || members.error != nullptr)) {
    const bool failed = members.error != nullptr && (members.result == nullptr || !members.error->is_null());
    return RpcResponse{
        .id = std::move(id), .failed = failed, .payload = std::move(*(failed ? members.error : members.result))};
  }
  if (members.method == nullptr || !members.method->is(Type::string)) return invalid("'method' must be a string");
  if (members.params != nullptr && !may_be_params(*members.params)) return invalid("'params' must be an object");
  RpcRequest request{.method = members.method->as_string()};
  if (members.id != nullptr) request.id = std::move(id);
  if (members.params != nullptr) request.params = std::move(*members.params);
  return request;
}

void begin_result(std::string& message, const Value& id) {
  constexpr std::string_view result_key = R"(,"result":)";
  if (!id.is(Type::integer)) {
    begin_with_id(message, id);
    message += result_key;
    return;
  }
  // In one piece, since each append is a call into the library.
  std::array<char, opening_with_id.size() + std::numeric_limits<std::int64_t>::digits10 + 2 + result_key.size()> text;
  char* end = text.data() + opening_with_id.copy(text.data(), opening_with_id.size());
  end = std::to_chars(end, text.end() - result_key.size(), id.as_integer()).ptr;
  end += result_key.copy(end, result_key.size());
  message.clear();
  message.append(text.data(), end - text.data());
}

std::string begin_result(const Value& id) {
  std::string message = empty_message();
  begin_result(message, id);
  return message;
}

std::string begin_notification(std::string_view method) {
  std::string message = R"({"jsonrpc":"2.0","method":)";
  write_string(message, method);
  return std::move(message.append(R"(,"params":)"));
}

std::string begin_request(const Value& id, std::string_view method) {
  std::string message = empty_message();
  begin_with_id(message, id);
  write_string(message.append(R"(,"method":)"), method);
  return std::move(message.append(R"(,"params":)"));
}

std::string error_reply(const Value& id, const RpcError& error) {
  std::vector<Entry> members{{"code", static_cast<int>(error.code)}, {"message", error.message}};
  if (!error.data.empty()) members.emplace_back("data", Value::map(error.data));
  std::string message = empty_message();
  begin_with_id(message, id);
  write_plain(message.append(R"(,"error":)"), Value::map(std::move(members)));
  return std::move(message += '}');
}

}  // namespace koine
