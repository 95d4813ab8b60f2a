#pragma once

#include <cstdint>
#include <string>

#include "clients/cli/base/failure.h"
#include "clients/cli/rpc/values.h"

namespace koine::cli {

enum class ErrorCode : std::int16_t {
  raised = -32000,
  timed_out = -32001,
  exited = -32003,
  not_found = -32004,
  not_allowed = -32006,
};

/// An error that the daemon answered with.
class RemoteError final : public Failure {
 public:
  explicit RemoteError(Json error);

  [[nodiscard]] bool is(ErrorCode code) const;
  [[nodiscard]] bool is_incomplete_input() const;
  /// Whether the request did not run because the token may not give that parameter.
  [[nodiscard]] bool denies(std::string_view parameter) const;
  [[nodiscard]] const Json& json() const { return error_; }
  /// The script's name for the exception's class, if it raised one.
  [[nodiscard]] std::string type() const;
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
