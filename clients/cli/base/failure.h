#pragma once

#include <cstring>
#include <stdexcept>
#include <string>

#include "clients/cli/base/console.h"

namespace koine::cli {

namespace exit_status {
constexpr int success = 0;
constexpr int error = 1;
constexpr int usage = 2;
constexpr int no_daemon = 69;
constexpr int timeout = 124;
constexpr int cannot_start = 126;
constexpr int no_program = 127;
constexpr int signal_base = 128;
}  // namespace exit_status

/// Ends the command with an exit status. An empty message ends it silently.
class Failure : public std::runtime_error {
 public:
  Failure(int status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] int status() const { return status_; }
  /// Says what happened on standard error. `json` asks for the daemon's own error object, where there is one.
  virtual void report(bool /*json*/) const {
    if (*what() != '\0') complain(what());
  }

 private:
  int status_;
};

class UsageError final : public Failure {
 public:
  explicit UsageError(const std::string& message) : Failure(exit_status::usage, message) {}
};

/// The daemon cannot be reached, or has gone.
class Unreachable final : public Failure {
 public:
  explicit Unreachable(const std::string& message) : Failure(exit_status::no_daemon, message) {}
};

class Interrupted final : public Failure {
 public:
  explicit Interrupted(int signal) : Failure(exit_status::signal_base + signal, "interrupted") {}
};

class TimedOut final : public Failure {
 public:
  explicit TimedOut(const std::string& message = "timed out") : Failure(exit_status::timeout, message) {}
};

inline std::string with_cause(const std::string& message, int error_number) {
  return message + ": " + std::strerror(error_number);
}

}  // namespace koine::cli
