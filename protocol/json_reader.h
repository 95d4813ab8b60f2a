#pragma once

#include <string_view>

#include "kobject/value.h"
#include "protocol/rpc_error.h"

namespace koine {

/// A message that could not be read.
struct UnreadableMessage : RpcError {
  UnreadableMessage(const RpcError& error, Value id) : RpcError(error), id(std::move(id)) {}
  /// The request's id if it is known, so that the client can tell which one failed; else null.
  Value id;
};

/// JSON as it stands, with no tags read: integers of any size, keys in order and repeats kept.
/// A number that cannot be held becomes a placeholder, so that only its own request fails: see `check_number`.
/// Throws UnreadableMessage.
Value read_json(std::string_view text);

/// Throws where this is the placeholder of a number that would lose data or is past a limit.
void check_number(const Value& json);

}  // namespace koine
