#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kobject/value.h"

namespace koine {

enum class Fault : std::uint8_t {
  /// A script threw. Other languages see a ForeignError, and its own sees `thrown` again.
  script,

  // These end the request, so an ordinary `catch`, `except` or `rescue` must not swallow them.
  exit,
  timeout,
  cancelled,
  /// An engine ran out of memory.
  exhausted,
  /// A jump such as Ruby's `break`, on its way through foreign frames to the engine that made it.
  unwind,

  // Koine's own refusals. Inside a script each becomes the native exception that fits, and then a `script` fault.
  not_found,
  out_of_range,
  invalid,
  conversion,
  limit,
  stack_overflow,
  denied,
  test_failed,
  /// The registry's store cannot take a write.
  unavailable,
};

inline constexpr Fault last_fault = Fault::unavailable;

struct Frame {
  std::string language;
  std::string file;
  int line = 0;
  std::string function;
};

/// How the process of an isolated workspace ended.
struct ProcessEnd {
  /// "signal", "exit", "memory", "cpu", "disk", "stopped", "idle", "closed" or "node".
  std::string reason;
  std::optional<int> signal{};
  std::optional<int> status{};
};

struct ErrorDetail {
  Fault fault = Fault::script;
  std::string message{};
  /// The language that threw, and its name for the exception's class.
  std::string language{};
  std::string type{};
  /// Innermost first. An engine adds its script's frames as the error leaves it, and none of its glue's.
  std::vector<Frame> stack{};
  /// What was thrown, live. For `unwind`, whatever the engine needs to resume the jump.
  Value thrown{};
  std::shared_ptr<const ErrorDetail> cause{};
  /// A syntax error that more input could mend.
  bool incomplete = false;
  int exit_status = 0;
  /// Set where the error says that a workspace's process is gone.
  std::shared_ptr<const ProcessEnd> process_end{};
  /// Of a write that a cluster did not acknowledge.
  std::optional<bool> may_have_happened{};
};

/// The only exception that crosses the KObject protocol. Immutable, and cheap to copy.
class Error : public std::exception {
 public:
  explicit Error(ErrorDetail detail) : detail_(std::make_shared<const ErrorDetail>(std::move(detail))) {}
  explicit Error(std::shared_ptr<const ErrorDetail> detail) : detail_(std::move(detail)) {}
  Error(Fault fault, std::string message);

  static Error exit(int status);
  /// Scripts see a ForeignError of the type WorkspaceEnded. `more` adds to the message.
  static Error ended(ProcessEnd end, std::string_view more = {});
  /// "the SUBJECT is past the limit of LIMIT (setting SETTING)".
  static Error past_limit(std::string_view subject, std::size_t limit, std::string_view setting);

  [[nodiscard]] Fault fault() const { return detail_->fault; }
  /// Whether this is the stop of an Activity: a timeout, a cancel or a full heap.
  [[nodiscard]] bool is_stop() const;
  [[nodiscard]] const ErrorDetail& detail() const { return *detail_; }
  [[nodiscard]] const std::shared_ptr<const ErrorDetail>& shared_detail() const { return detail_; }
  [[nodiscard]] const char* what() const noexcept override { return detail_->message.c_str(); }

  /// The same error with these frames added at the outer end.
  [[nodiscard]] Error through(std::vector<Frame> frames) const;
  /// Type, message, frames and causes on several lines, for the log.
  [[nodiscard]] std::string report() const;

 private:
  std::shared_ptr<const ErrorDetail> detail_;
};

/// For a `catch (...)` at a crossing: the exception in flight as an Error, whatever its type.
Error current_error();

}  // namespace koine
