#include "kobject/log.h"

#include <iostream>

namespace koine {

LogSinks& log_sinks() {
  static LogSinks sinks{.message = [](LogLevel, std::string_view text) { std::cerr << text << '\n'; },
                        .output = [](Stream, std::string_view text) { std::cerr << text; }};
  return sinks;
}

}  // namespace koine
