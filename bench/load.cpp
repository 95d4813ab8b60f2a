// The one client for Koine and Valkey. It knows neither protocol: it sends given bytes and checks what comes back.
//
//   load ask SOCKET CLIENTS DEPTH COUNT REQUEST REPLY     prints the median and p99 in seconds, and replies a second
//   load fan SOCKET WATCHERS COUNT SUBSCRIBE MARK REQUEST REPLY     prints the seconds for each message delivered
//
// A SOCKET is an absolute path, or a port on loopback.
// In a request, each run of 12 '#' becomes a number that no earlier request had. A watcher has had a message for each
// MARK that it reads.
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

[[noreturn]] void fail(const char* action) { throw std::system_error(errno, std::generic_category(), action); }

class Socket {
 public:
  explicit Socket(const std::string& place) {
    if (place.starts_with('/')) {
      sockaddr_un address{.sun_family = AF_UNIX};
      place.copy(address.sun_path, sizeof address.sun_path - 1);
      reach(AF_UNIX, address);
    } else {
      const sockaddr_in address{
          .sin_family = AF_INET, .sin_port = htons(std::stoi(place)), .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK)}};
      reach(AF_INET, address);
    }
  }

  void send(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t size = write(descriptor_, bytes.data(), bytes.size());
      if (size < 0) fail("write");
      bytes.remove_prefix(static_cast<std::size_t>(size));
    }
  }

  void receive() {
    static std::array<char, std::size_t{1} << 16U> chunk;
    const ssize_t size = read(descriptor_, chunk.data(), chunk.size());
    if (size <= 0) throw std::runtime_error("the server closed the connection");
    unread_.append(chunk.data(), static_cast<std::size_t>(size));
  }

  /// Takes the whole replies that have come, each of which must be `reply`.
  std::size_t take_replies(std::string_view reply) {
    std::string_view rest = unread_;
    std::size_t count = 0;
    for (; rest.starts_with(reply); rest.remove_prefix(reply.size())) ++count;
    if (!reply.starts_with(rest)) throw std::runtime_error("wrong reply: " + std::string(rest));
    unread_ = rest;
    return count;
  }

  std::size_t take_marks(std::string_view mark) {
    std::size_t count = 0;
    std::size_t end = 0;
    for (std::size_t at = 0; (at = unread_.find(mark, end)) != std::string::npos; end = at + mark.size()) ++count;
    unread_.erase(0, end);
    return count;
  }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  std::size_t awaited = 0;
  Clock::time_point sent_at;

 private:
  void reach(int family, const auto& address) {
    descriptor_ = socket(family, SOCK_STREAM, 0);
    if (connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) fail("connect");
  }

  int descriptor_ = -1;
  std::string unread_;
};

class Crowd {
 public:
  Crowd(const std::string& path, std::size_t size) {
    sockets.reserve(size);
    while (sockets.size() < size) {
      epoll_event event{.events = EPOLLIN, .data = {.ptr = &sockets.emplace_back(path)}};
      epoll_ctl(poller_, EPOLL_CTL_ADD, sockets.back().descriptor(), &event);
    }
  }

  /// Waits for input, and visits each socket that has had some.
  void receive(const auto& visit) {
    std::array<epoll_event, 256> events;
    events[0].data.ptr = sockets.data();
    const int ready = sockets.size() == 1 ? 1 : epoll_wait(poller_, events.data(), events.size(), 60'000);
    if (ready <= 0) throw std::runtime_error("the server does not answer");
    for (const epoll_event& event : std::span(events.data(), static_cast<std::size_t>(ready))) {
      Socket& socket = *static_cast<Socket*>(event.data.ptr);
      socket.receive();
      visit(socket);
    }
  }

  std::vector<Socket> sockets;

 private:
  int poller_ = epoll_create1(0);
};

std::string numbered(std::string request) {
  constexpr std::string_view blank = "############";
  constexpr long long smallest = 100'000'000'000;
  static long long next = smallest + (Clock::now().time_since_epoch() / std::chrono::microseconds(1) % smallest);
  ++next;
  for (std::size_t at = 0; (at = request.find(blank, at)) != std::string::npos;)
    request.replace(at, blank.size(), std::to_string(next));
  return request;
}

/// Keeps `depth` requests in flight on each socket until `count` are answered. Gives the time of each flight.
std::vector<double> converse(Crowd& crowd, std::size_t depth, std::size_t count, const std::string& request,
                             const std::string& reply) {
  std::vector<double> times;
  std::size_t sent = 0;
  const auto send = [&](Socket& socket) {
    std::string flight;
    for (; socket.awaited < depth; ++socket.awaited, ++sent) flight += numbered(request);
    socket.sent_at = Clock::now();
    socket.send(flight);
  };
  std::ranges::for_each(crowd.sockets, send);
  while (times.size() * depth < sent) {
    crowd.receive([&](Socket& socket) {
      socket.awaited -= socket.take_replies(reply);
      if (socket.awaited > 0) return;
      times.push_back(seconds_since(socket.sent_at));
      if (sent < count) send(socket);
    });
  }
  return times;
}

void ask(const std::vector<std::string>& given) {
  Crowd crowd(given.at(1), std::stoul(given.at(2)));
  const std::size_t depth = std::stoul(given.at(3));
  const std::size_t count = std::stoul(given.at(4));
  converse(crowd, depth, count / 5, given.at(5), given.at(6));
  const auto start = Clock::now();
  std::vector<double> times = converse(crowd, depth, count, given.at(5), given.at(6));
  const double rate = static_cast<double>(times.size() * depth) / seconds_since(start);
  std::ranges::sort(times);
  std::printf("%g %g %g\n", times[times.size() / 2], times[times.size() * 99 / 100], rate);
}

void fan(const std::vector<std::string>& given) {
  Crowd watchers(given.at(1), std::stoul(given.at(2)));
  const std::size_t count = std::stoul(given.at(3));
  const std::string& mark = given.at(5);
  for (Socket& watcher : watchers.sockets) {
    watcher.send(given.at(4));
    watcher.receive();
    watcher.take_marks(mark);
  }
  Crowd writer(given.at(1), 1);
  const auto start = Clock::now();
  // Every watcher has each message before the next is written, so neither server can merge them.
  for (std::size_t written = 0; written < count; ++written) {
    converse(writer, 1, 1, given.at(6), given.at(7));
    for (std::size_t heard = 0; heard < watchers.sockets.size();)
      watchers.receive([&](Socket& watcher) { heard += watcher.take_marks(mark); });
  }
  std::printf("%g\n", seconds_since(start) / static_cast<double>(count * watchers.sockets.size()));
}

}  // namespace

int main(int count, char** arguments) try {
  const std::vector<std::string> given(arguments + 1, arguments + count);
  (given.at(0) == "fan" ? fan : ask)(given);
} catch (const std::exception& error) {
  std::fprintf(stderr, "load: %s\n", error.what());
  return 1;
}
