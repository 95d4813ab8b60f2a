#include "daemon/process/logging.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <cstdio>

#include "daemon/process/private_client.h"
#include "daemon/process/process.h"
#include "daemon/session/request.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/log.h"
#include "protocol/json_writer.h"

namespace koine {
namespace {

using Fields = std::vector<Entry>;

Fields fields_of(const Request& request) {
  Fields fields{{"connection", request.caller()->id}, {"method", request.method().spec.name}};
  if (request.id()) fields.emplace_back("request", *request.id());
  if (!request.caller()->name.empty()) fields.emplace_back("token", request.caller()->name);
  if (request.method().spec.lane != Lane::control && !request.queue().name().empty()) {
    fields.emplace_back("workspace", request.queue().name());
  }
  return fields;
}

std::string json_of(const Fields& fields) {
  std::string text;
  write_plain(text, Value::map(fields));
  return text;
}

/// Later lines are indented, so that no text can pass for a record of its own.
std::string indented(std::string_view text) {
  std::string lines;
  for (const char letter : text) {
    lines += letter;
    if (letter == '\n' || letter == '\r') lines += "  ";
  }
  return lines;
}

class Log {
 public:
  explicit Log(const Settings& settings)
      : json_(settings.log_format == "json"), logger_("koined", std::make_shared<Sink>(fdopen(log_descriptor(), "w"))) {
    const char* const text =
        settings.is_private() || settings.check_only ? "koined: %v" : "%Y-%m-%dT%H:%M:%S.%eZ %l %v";
    logger_.set_pattern(json_ ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)" : text,
                        spdlog::pattern_time_type::utc);
    logger_.set_level(spdlog::level::from_str(settings.log_level));
  }

  [[nodiscard]] bool wants(LogLevel level) const { return logger_.should_log(spdlog_level(level)); }

  void message(LogLevel level, std::string_view text, const Fields& fields) {
    if (json_) {
      Fields record{{"message", text}};
      record.insert(record.end(), fields.begin(), fields.end());
      logger_.log(spdlog_level(level), std::string_view(json_of(record)).substr(1));
    } else {
      logger_.log(spdlog_level(level), indented(text) + (fields.empty() ? "" : ' ' + json_of(fields)));
    }
  }

  void output(Stream stream, std::string_view text) {
    if (text.ends_with('\n')) text.remove_suffix(1);
    if (text.empty() || !wants(LogLevel::info)) return;
    const std::string name = stream == Stream::out ? "stdout" : "stderr";
    if (!json_) return message(LogLevel::info, (name + ": ").append(text), {});
    Fields fields = context();
    fields.emplace_back("stream", name);
    message(LogLevel::info, text, fields);
  }

  /// In JSON, the request that this thread works for.
  [[nodiscard]] Fields context() const {
    const auto* request = json_ ? dynamic_cast<const Request*>(Activity::current()) : nullptr;
    return request != nullptr ? fields_of(*request) : Fields();
  }

 private:
  using Sink = spdlog::sinks::stdout_sink_base<spdlog::details::console_mutex>;

  /// LogLevel lists spdlog's levels in spdlog's order.
  static spdlog::level::level_enum spdlog_level(LogLevel level) {
    return static_cast<spdlog::level::level_enum>(level);
  }

  const bool json_;
  spdlog::logger logger_;
};

/// Never destroyed: threads log until the process ends.
Log* the_log = nullptr;

}  // namespace

void start_logging(const Settings& settings) {
  the_log = new Log(settings);
  log_sinks().message = [](LogLevel level, std::string_view text) {
    if (the_log->wants(level)) the_log->message(level, text, the_log->context());
  };
  if (settings.is_private()) {
    log_sinks().output = write_for_command;
  } else {
    log_sinks().output = [](Stream stream, std::string_view text) { the_log->output(stream, text); };
  }
}

void log_answer(const Request& request, int code) {
  if (!the_log->wants(LogLevel::debug)) return;
  Fields fields = fields_of(request);
  const auto elapsed = std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - request.arrival());
  fields.emplace_back("code", code);
  fields.emplace_back("elapsed_us", elapsed.count());
  the_log->message(LogLevel::debug, "answered", fields);
}

}  // namespace koine
