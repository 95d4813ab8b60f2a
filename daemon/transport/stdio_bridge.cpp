#include "daemon/transport/stdio_bridge.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <thread>
#include <utility>

#include "daemon/transport/open_links.h"
#include "daemon/transport/wire.h"
#include "host/process/descriptors.h"
#include "host/process/process.h"
#include "kobject/error.h"

namespace koine {
namespace {

class StreamCopier final : public Carrier {
 public:
  StreamCopier(int from, int to) : from_(from), to_(to) {}

  /// Until the source ends, or nobody reads the copy any more.
  void run() {
    const std::span<char> chunk = Wire::chunk();
    for (;;) {
      holds_chunk_ = false;
      std::array<pollfd, 2> ends{{{.fd = from_, .events = POLLIN}, {.fd = to_}}};
      if (poll(ends.data(), ends.size(), -1) < 0) continue;
      if (ends[1].revents != 0) return;
      holds_chunk_ = true;
      const ssize_t size = read(from_, chunk.data(), chunk.size());
      if (size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN)) return;
      if (size > 0) write_fully(to_, {chunk.data(), static_cast<std::size_t>(size)});
    }
  }

  std::size_t undelivered() override {
    int unread = 0;
    ioctl(from_, FIONREAD, &unread);
    return unread + (holds_chunk_ ? 1 : 0);
  }

 private:
  const int from_;
  const int to_;
  std::atomic<bool> holds_chunk_ = false;
};

}  // namespace

int bridge_to_socket(int input, int output, OpenLinks& open_links, std::function<void()> ended) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) {
    throw Error(Fault::invalid, std::string("cannot listen on stdio: ") + std::strerror(errno));
  }
  for (const int end : ends) keep_own(end);
  const int own = ends[0];
  std::thread([input, own] {
    StreamCopier(input, own).run();
    shutdown(own, SHUT_WR);
  }).detach();
  auto to_parent = std::make_shared<StreamCopier>(own, output);
  open_links.add(to_parent);
  std::thread([to_parent = std::move(to_parent), own, ended = std::move(ended)]() mutable {
    // Once it is gone, the open_links no longer waits for it.
    std::exchange(to_parent, nullptr)->run();
    shutdown(own, SHUT_RDWR);
    ended();
  }).detach();
  return ends[1];
}

}  // namespace koine
