#include "kobject/log.h"

#include <iostream>

namespace koine {

LogSinks& log_sinks() {
  static LogSinks sinks{.message = [](LogLevel, std::string_view text) { std::cerr << text << '\n'; },
                        .output = [](Stream, std::string_view text) { std::cerr << text; }};
  return sinks;
}

void logging_failure(LogLevel level, std::string_view context, FunctionRef<void()> step) {
  try {
    step();
  } catch (...) {
    log(level, std::string(context) + ": " + current_error().report());
  }
}

}  // namespace koine
