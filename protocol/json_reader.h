#pragma once

#include <cstdint>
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

enum class LoneSurrogates : std::uint8_t { refuse, replace };

/// JSON as it stands, with no tags read: integers of any size, keys in order and repeats kept.
/// A number that cannot be held becomes a placeholder, so that only its own request fails.
/// Throws UnreadableMessage.
Value read_json(std::string_view text, LoneSurrogates lone = LoneSurrogates::refuse);
/// The same for a client's message. The `value` of a large `set` comes as a `packing::Parcel`, where it is a list or
/// map that `decode` would take as it stands.
Value read_request_json(std::string_view text);

/// The placeholder of a part that would lose data or is past a limit.
Value refused(const Error& reason);
/// Throws its reason where this is such a placeholder.
void check_refused(const Value& json);

}  // namespace koine
