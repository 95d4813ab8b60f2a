#include "daemon/process/logging.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <cstdio>

#include "daemon/process/process.h"
#include "kobject/log.h"

namespace koine {

void start_logging(const Settings& settings) {
  using Sink = spdlog::sinks::stdout_sink_base<spdlog::details::console_mutex>;
  FILE* const file = fdopen(log_descriptor(), "w");
  const auto logger = std::make_shared<spdlog::logger>("koined", std::make_shared<Sink>(file));
  logger->set_pattern(settings.is_private() ? "koined: %v" : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                      spdlog::pattern_time_type::utc);
  logger->set_level(spdlog::level::from_str(settings.log_level));

  // LogLevel lists spdlog's levels in spdlog's order.
  log_sinks().message = [logger](LogLevel level, std::string_view text) {
    logger->log(static_cast<spdlog::level::level_enum>(level), text);
  };
  if (settings.is_private()) {
    log_sinks().output = [](Stream stream, std::string_view text) {
      write_fully(stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO, text);
    };
    return;
  }
  log_sinks().output = [logger](Stream stream, std::string_view text) {
    if (text.ends_with('\n')) text.remove_suffix(1);
    if (!text.empty()) logger->info("{}: {}", stream == Stream::out ? "stdout" : "stderr", text);
  };
}

}  // namespace koine
