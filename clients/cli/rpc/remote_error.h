#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "clients/cli/base/failure.h"
#include "clients/cli/rpc/values.h"

namespace koine::cli {

enum class ErrorCode : std::int16_t {
  no_method = -32601,
  wrong_params = -32602,
  raised = -32000,
  timed_out = -32001,
  cancelled = -32002,
  exited = -32003,
  not_found = -32004,
  past_limit = -32005,
  not_allowed = -32006,
  ended = -32009,
};

/// An error that the daemon answered with.
class RemoteError final : public Failure {
 public:
  explicit RemoteError(Json error);

  [[nodiscard]] bool is(ErrorCode code) const;
  [[nodiscard]] bool is_incomplete_input() const;
  /// Whether the request did not run because the token may not give that parameter.
  [[nodiscard]] bool denies(std::string_view parameter) const;
  /// The same, because the daemon is too old to know it.
  [[nodiscard]] bool lacks(const std::string& parameter) const;
  /// A member of its `data`, or null.
  [[nodiscard]] const Json& detail(const char* name) const;
  [[nodiscard]] const Json& json() const { return error_; }
  /// The script's name for the exception's class, if it raised one.
  [[nodiscard]] std::string type() const;
  /// Why an isolated workspace has ended, if it has.
  [[nodiscard]] std::string reason() const;
  /// The status of an isolated workspace whose process ended itself.
  [[nodiscard]] std::optional<int> own_exit() const;
  /// Whether a frame of its stack is in that file.
  [[nodiscard]] bool mentions(const std::string& file) const;
  /// The message, and then the frames and causes, a line each.
  [[nodiscard]] std::string trace(bool coloured) const;

  /// Says nothing of a script's own exit.
  void report(bool json) const override;

 private:
  Json error_;
};

}  // namespace koine::cli
