#include "worker/serving/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <thread>

#include "host/process/process.h"

namespace koine {
namespace {

using peer::Verb;

std::array<pollfd, 2> both(const OutputPipes& pipes) {
  return {{{.fd = pipes.out, .events = POLLIN}, {.fd = pipes.err, .events = POLLIN}}};
}

}  // namespace

void WorkerOutput::start() {
  // A script's fork has no link, and locks may be held there.
  const auto is_own = [own = getpid()] { return getpid() == own; };
  log_sinks().message = [this, is_own](LogLevel level, std::string_view text) {
    if (is_own()) log(level, text);
  };
  log_sinks().output = [this, is_own](Stream stream, std::string_view text) {
    is_own() ? write(stream, text) : write_to_stream(stream, text);
  };
  if (pipes_) std::thread([this] { pump(); }).detach();
}

void WorkerOutput::log(LogLevel level, std::string_view text) {
  if (has_streams_ && level >= LogLevel::warn) write_fully(STDERR_FILENO, "koined: " + std::string(text) + "\n");
  if (link_.unsent() <= link_.limits().unsent_bytes) link_.tell(Verb::log, {peer::as_value(level), text});
}

void WorkerOutput::write(Stream stream, std::string_view text) {
  const Activity* writer = Activity::current();
  const bool is_a_requests = writer != nullptr && writer->pending() && (diverted_ || !writer->parent());
  if (has_streams_ && !is_a_requests) return write_to_stream(stream, text);
  catch_up();
  link_.ask(Verb::write, {peer::as_value(stream), text, false});
}

void WorkerOutput::write_to_stream(Stream stream, std::string_view text) {
  constexpr int killed_by_sigpipe = 128 + SIGPIPE;
  if (write_fully(stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO, text) || stream == Stream::err) return;
  const int cause = errno;
  if (cause != EPIPE) log(LogLevel::error, std::string("cannot write the output: ") + std::strerror(cause));
  std::_Exit(cause == EPIPE ? killed_by_sigpipe : EXIT_FAILURE);
}

void WorkerOutput::catch_up() {
  if (!pipes_) return;
  std::ignore = std::fflush(stdout);
  drain();
}

void WorkerOutput::drain() {
  const std::lock_guard lock(draining_);
  auto pipes = both(*pipes_);
  if (poll(pipes.data(), pipes.size(), 0) == 0) return;
  for (const Stream stream : {Stream::out, Stream::err}) {
    // No more than is there now, or an endless writer would keep this thread.
    const int pipe = stream == Stream::out ? pipes_->out : pipes_->err;
    int waiting = 0;
    if (ioctl(pipe, FIONREAD, &waiting) != 0 || waiting == 0) continue;
    std::string text(waiting, '\0');
    text.resize(std::max<ssize_t>(0, read(pipe, text.data(), text.size())));
    try {
      link_.ask(Verb::write, {peer::as_value(stream), std::move(text), true});
    } catch (const Error& error) {
      // The request that it was for has been stopped, and says why itself.
      log(LogLevel::debug, "output was dropped: " + error.report());
    }
  }
}

void WorkerOutput::pump() {
  for (auto pipes = both(*pipes_); pipes[0].fd >= 0 || pipes[1].fd >= 0; drain()) {
    poll(pipes.data(), pipes.size(), -1);
    for (pollfd& pipe : pipes) {
      if (pipe.revents != 0 && (pipe.revents & POLLIN) == 0) pipe.fd = -1;
    }
  }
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
