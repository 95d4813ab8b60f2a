#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "kobject/activity.h"
#include "kobject/function_ref.h"

namespace koine {

enum class LogLevel : std::uint8_t { trace, debug, info, warn, error, critical };

struct LogSinks {
  std::function<void(LogLevel, std::string_view)> message;
  /// Script output that no client asked for.
  std::function<void(Stream, std::string_view)> output;
};

/// Set once, before any engine starts. Until then both write to standard error.
LogSinks& log_sinks();

/// Any thread, under any lock.
inline void log(LogLevel level, std::string_view text) { log_sinks().message(level, text); }

/// Runs `step`. What it throws is logged after `context`, and goes no further.
void logging_failure(LogLevel level, std::string_view context, FunctionRef<void()> step);

}  // namespace koine
