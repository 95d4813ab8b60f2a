#pragma once

#include <cstdint>
#include <exception>
#include <string>

#include "kobject/error.h"
#include "kobject/value.h"

namespace koine {

enum class Code : std::int16_t {
  parse_error = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
  script_raised = -32000,
  timed_out = -32001,
  cancelled = -32002,
  exited = -32003,
  not_found = -32004,
  past_limit = -32005,
  not_allowed = -32006,
  test_failed = -32007,
  not_convertible = -32008,
  workspace_ended = -32009,
  store_unavailable = -32010,
};

/// The `error` member of a reply.
struct RpcError : std::exception {
  RpcError(Code code, std::string message) : code(code), message(std::move(message)) {}
  explicit RpcError(const Error& error);

  [[nodiscard]] const char* what() const noexcept override { return message.c_str(); }

  Code code;
  std::string message;
  /// The members of `data`, which is left out where there are none.
  std::vector<Entry> data;
};

/// For a `catch (...)`: the exception in flight, whatever its type.
RpcError current_rpc_error();

}  // namespace koine
