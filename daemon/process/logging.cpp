#include "daemon/process/logging.h"

#include <spdlog/pattern_formatter.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>

#include "daemon/process/log_queue.h"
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

std::string pattern_for(const Settings& settings) {
  if (settings.log_format == "json") return R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)";
  return settings.is_private() || settings.check_only ? "koined: %v" : "%Y-%m-%dT%H:%M:%S.%eZ %l %v";
}

/// A file waits for no reader. A private daemon's log is its command's own output, which must lose nothing.
bool needs_queue(const Settings& settings) {
  struct stat found{};
  fstat(log_descriptor(), &found);
  return !S_ISREG(found.st_mode) && !settings.is_private();
}

class Log {
 public:
  explicit Log(const Settings& settings)
      : json_(settings.log_format == "json"),
        pattern_(pattern_for(settings)),
        least_(spdlog::level::from_str(settings.log_level)) {
    if (!needs_queue(settings)) return;
    queue_.emplace(log_descriptor(), [this](std::size_t count) {
      return line(LogLevel::warn, std::to_string(count) + " lines were dropped here, since the log was not read", {});
    });
  }

  [[nodiscard]] bool wants(LogLevel level) const { return spdlog_level(level) >= least_; }

  void message(LogLevel level, std::string_view text, const Fields& fields) {
    if (is_queued()) return queue_->add(line(level, text, fields));
    write_fully(log_descriptor(), line(level, text, fields));
  }

  void drain() {
    if (is_queued()) queue_->drain();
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
  /// A forked child has no thread that would empty the queue.
  [[nodiscard]] bool is_queued() const { return queue_ && getpid() == daemon_; }

  [[nodiscard]] std::string line(LogLevel level, std::string_view text, const Fields& fields) const {
    std::string payload;
    if (json_) {
      Fields record{{"message", text}};
      record.insert(record.end(), fields.begin(), fields.end());
      payload = json_of(record).substr(1);
    } else {
      payload = indented(text) + (fields.empty() ? "" : ' ' + json_of(fields));
    }
    spdlog::memory_buf_t whole;
    spdlog::pattern_formatter(pattern_, spdlog::pattern_time_type::utc)
        .format({"koined", spdlog_level(level), payload}, whole);
    return {whole.data(), whole.size()};
  }

  /// LogLevel lists spdlog's levels in spdlog's order.
  static spdlog::level::level_enum spdlog_level(LogLevel level) {
    return static_cast<spdlog::level::level_enum>(level);
  }

  const bool json_;
  const std::string pattern_;
  const spdlog::level::level_enum least_;
  const pid_t daemon_ = getpid();
  std::optional<LogQueue> queue_;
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

void exit_after_log(int status) {
  if (the_log != nullptr) the_log->drain();
  // No runtime here survives its own destructors while other threads run.
  std::_Exit(status);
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
