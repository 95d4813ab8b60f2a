#include "worker/serving/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "host/process/process.h"

namespace koine {

using peer::Verb;

void WorkerOutput::start() {
  // A script's fork has no link, and locks may be held there.
  const auto is_own = [own = getpid()] { return getpid() == own; };
  log_sinks().message = [this, is_own](LogLevel level, std::string_view text) {
    if (is_own()) log(level, text);
  };
  log_sinks().output = [this, is_own](Stream stream, std::string_view text) {
    is_own() ? write(stream, text) : write_to_stream(stream, text);
  };
}

void WorkerOutput::log(LogLevel level, std::string_view text) {
  if (has_streams_ && level >= LogLevel::warn) write_fully(STDERR_FILENO, "koined: " + std::string(text) + "\n");
  if (link_.unsent() <= link_.limits().unsent_bytes) link_.tell(Verb::log, {peer::as_value(level), text});
}

bool WorkerOutput::uses_streams(const Activity* writer) const {
  const bool is_a_requests = writer != nullptr && writer->pending() && (diverted_ || !writer->parent());
  return has_streams_ && !is_a_requests;
}

void WorkerOutput::write(Stream stream, std::string_view text) {
  if (uses_streams(Activity::current())) return write_to_stream(stream, text);
  link_.ask(Verb::write, {peer::as_value(stream), text});
}

void WorkerOutput::write_to_stream(Stream stream, std::string_view text) {
  constexpr int killed_by_sigpipe = 128 + SIGPIPE;
  if (write_fully(stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO, text) || stream == Stream::err) return;
  const int cause = errno;
  // Exit hooks may print too, and must still run.
  if (has_failed_.exchange(true)) return;
  if (cause != EPIPE) log(LogLevel::error, std::string("cannot write the output: ") + std::strerror(cause));
  throw Error::exit(cause == EPIPE ? killed_by_sigpipe : EXIT_FAILURE);
}

void WorkerOutput::catch_up() const {
  if (!has_streams_) std::ignore = std::fflush(stdout);
}

void WorkerOutput::give_up_streams() {
  std::ignore = std::fflush(nullptr);
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(nothing, STDIN_FILENO);
  if (has_streams_.exchange(false)) {
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, descriptor);
  }
  if (nothing > STDERR_FILENO) close(nothing);
}

}  // namespace koine
