#pragma once

#include <string_view>
#include <variant>

#include "kobject/activity.h"
#include "protocol/rpc_error.h"

namespace koine {

/// Hears in place of a client what becomes of a detached request. Any thread may call it, and it never waits.
class RequestRecorder {
 public:
  virtual ~RequestRecorder() = default;

  /// The request has its turn.
  virtual void begin() = 0;
  /// The text is UTF-8.
  virtual void print(Stream stream, std::string_view text) = 0;
  /// As `wire_bundle` gives it.
  virtual void display(const Value& bundle) = 0;
  /// Comes once, after all output.
  virtual void finish(std::variant<Value, RpcError> outcome) = 0;
};

}  // namespace koine
