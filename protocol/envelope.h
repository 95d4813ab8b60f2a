#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "protocol/params.h"
#include "protocol/rpc_error.h"

namespace koine {

struct RpcRequest {
  /// Empty for a notification.
  std::optional<Value> id;
  std::string method;
  /// A map, a list, the placeholder of what was refused, or null where there were none.
  Value params{};
  /// In place of those, from `read_usual_request`.
  std::vector<Param> named{};
};

/// A client's answer to a request of the daemon's.
struct RpcResponse {
  Value id;
  bool failed = false;
  /// The `result`, or the `error`.
  Value payload;
};

/// Answered with this error, even where it has no id.
struct InvalidEnvelope {
  Value id;
  RpcError error;
};

using Envelope = std::variant<RpcRequest, RpcResponse, InvalidEnvelope>;

/// Reads one message, or one member of a batch, and may move parts out of it.
Envelope read_envelope(Value& json);

// Each of these starts a message. The caller appends the result or the parameters, and then a closing brace.
std::string begin_result(const Value& id);
/// The same in a buffer that is used again.
void begin_result(std::string& message, const Value& id);
std::string begin_notification(std::string_view method);
std::string begin_request(const Value& id, std::string_view method);

std::string error_reply(const Value& id, const RpcError& error);

}  // namespace koine
