#include "daemon/isolation/output_pipes.h"

#include <fcntl.h>
#include <poll.h>

#include "daemon/isolation/poller.h"
#include "host/threads/threads.h"
#include "kobject/log.h"
#include "worker/control/output_tail.h"

namespace koine {

OutputPipes::Opened OutputPipes::open(Poller& poller, Threads& threads, Reader reader) {
  Opened opened{.pipes = std::make_shared<OutputPipes>(poller, threads, std::move(reader))};
  opened.streams[0] = control::Descriptor(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (opened.streams[0].get() < 0) control::throw_errno("open an empty input");
  for (std::size_t index = 0; index < opened.pipes->pipes_.size(); ++index) {
    auto [near, far] = control::make_pipe();
    near.make_own();
    far.make_own();
    opened.pipes->pipes_.at(index) = std::move(near);
    opened.streams.at(index + 1) = std::move(far);
  }
  for (const Stream stream : {Stream::out, Stream::err}) opened.pipes->watch(stream);
  return opened;
}

void OutputPipes::watch(Stream stream) {
  const auto read_and_watch = [self = shared_from_this(), stream] {
    try {
      if (self->read(std::lock_guard(self->mutex_), stream)) self->watch(stream);
    } catch (...) {
      log(LogLevel::error, "a workspace's output is no longer read: " + current_error().report());
    }
  };
  poller_.once(pipe_of(stream), [&threads = threads_, read_and_watch] { threads.plain_workers().run(read_and_watch); });
}

void OutputPipes::drain() {
  const std::lock_guard lock(mutex_);
  std::array<pollfd, 2> both{
      {{.fd = pipe_of(Stream::out), .events = POLLIN}, {.fd = pipe_of(Stream::err), .events = POLLIN}}};
  if (poll(both.data(), both.size(), 0) == 0) return;
  for (const Stream stream : {Stream::out, Stream::err}) read(lock, stream);
}

bool OutputPipes::read(const std::lock_guard<std::mutex>&, Stream stream) {
  std::string text;
  const bool has_writer = control::read_pipe(pipe_of(stream), text);
  try {
    if (!text.empty()) reader_(stream, text);
  } catch (...) {
    // The request that it was for has been stopped, and says why itself.
    log(LogLevel::debug, "output was dropped: " + current_error().report());
  }
  return has_writer;
}

}  // namespace koine
