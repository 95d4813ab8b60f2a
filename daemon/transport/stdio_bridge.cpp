#include "daemon/transport/stdio_bridge.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <thread>

#include "daemon/process/process.h"
#include "daemon/transport/wire.h"
#include "kobject/error.h"

namespace koine {
namespace {

/// Until `from` ends, or nobody reads `to` any more.
void copy(int from, int to) {
  const std::span<char> chunk = Wire::chunk();
  for (;;) {
    std::array<pollfd, 2> ends{{{.fd = from, .events = POLLIN}, {.fd = to}}};
    if (poll(ends.data(), ends.size(), -1) < 0) continue;
    if (ends[1].revents != 0) return;
    const ssize_t size = read(from, chunk.data(), chunk.size());
    if (size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN)) return;
    if (size > 0) write_fully(to, {chunk.data(), static_cast<std::size_t>(size)});
  }
}

}  // namespace

int bridge_to_socket(int input, int output, std::function<void()> ended) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) {
    throw Error(Fault::invalid, std::string("cannot listen on stdio: ") + std::strerror(errno));
  }
  const int own = ends[0];
  std::thread([input, own] {
    copy(input, own);
    shutdown(own, SHUT_WR);
  }).detach();
  std::thread([output, own, ended = std::move(ended)] {
    copy(own, output);
    shutdown(own, SHUT_RDWR);
    ended();
  }).detach();
  return ends[1];
}

}  // namespace koine
