#pragma once

#include "daemon/settings.h"

namespace koine {

class Request;

/// Sends `log` and unclaimed script output to standard error. A private daemon's scripts print to its own streams
/// instead.
void start_logging(const Settings& settings);

/// Ends the process, once the lines that wait have had a moment to go out.
[[noreturn]] void exit_after_log(int status);

/// At the debug level, one line for an answered request. `code` is 0 for a result. No parameter is ever logged.
void log_answer(const Request& request, int code);

}  // namespace koine
