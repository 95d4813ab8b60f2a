#include "daemon/process/logging.h"

#include <spdlog/pattern_formatter.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>

#include "daemon/process/log_queue.h"
#include "host/process/process.h"
#include "protocol/json_writer.h"

namespace koine {
namespace {

std::string json_of(const LogFields& fields) {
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
  Log(const Settings& settings, LogFields (*context)())
      : context_(context),
        json_(settings.log_format == "json"),
        pattern_(pattern_for(settings)),
        least_(spdlog::level::from_str(settings.log_level)) {
    if (!needs_queue(settings)) return;
    queue_.emplace(log_descriptor(), [this](std::size_t count) {
      return line(LogLevel::warn, std::to_string(count) + " lines were dropped here, since the log was not read", {});
    });
  }

  [[nodiscard]] bool wants(LogLevel level) const { return spdlog_level(level) >= least_; }

  void message(LogLevel level, std::string_view text, const LogFields& fields) {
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
    LogFields fields = context();
    fields.emplace_back("stream", name);
    message(LogLevel::info, text, fields);
  }

  [[nodiscard]] LogFields context() const { return json_ ? context_() : LogFields(); }

 private:
  /// A forked child has no thread that would empty the queue.
  [[nodiscard]] bool is_queued() const { return queue_ && getpid() == daemon_; }

  [[nodiscard]] std::string line(LogLevel level, std::string_view text, const LogFields& fields) const {
    std::string payload;
    if (json_) {
      LogFields record{{"message", text}};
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

  LogFields (*const context_)();
  const bool json_;
  const std::string pattern_;
  const spdlog::level::level_enum least_;
  const pid_t daemon_ = getpid();
  std::optional<LogQueue> queue_;
};

/// Never destroyed: threads log until the process ends.
Log* the_log = nullptr;

}  // namespace

void start_logging(const Settings& settings, LogFields (*context)()) {
  the_log = new Log(settings, context);
  log_sinks().message = [](LogLevel level, std::string_view text) {
    if (the_log->wants(level)) the_log->message(level, text, the_log->context());
  };
  log_sinks().output = [](Stream stream, std::string_view text) { the_log->output(stream, text); };
}

void exit_after_log(int status) {
  if (the_log != nullptr) the_log->drain();
  // No runtime here survives its own destructors while other threads run.
  std::_Exit(status);
}

bool is_logged(LogLevel level) { return the_log->wants(level); }

void log_with(LogLevel level, std::string_view text, const LogFields& fields) { the_log->message(level, text, fields); }

}  // namespace koine
