#pragma once

#include <string_view>
#include <vector>

#include "daemon/process/settings.h"
#include "kobject/log.h"
#include "kobject/value.h"

namespace koine {

using LogFields = std::vector<Entry>;

/// Sends `log` and unclaimed script output to standard error. In JSON, each line has what `context` gives on its
/// thread.
void start_logging(const Settings& settings, LogFields (*context)());

[[nodiscard]] bool is_logged(LogLevel level);
/// Whatever its level.
void log_with(LogLevel level, std::string_view text, const LogFields& fields);

/// Ends the process, once the lines that wait have had a moment to go out.
[[noreturn]] void exit_after_log(int status);

}  // namespace koine
