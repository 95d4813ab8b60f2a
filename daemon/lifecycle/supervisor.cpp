#include "daemon/lifecycle/supervisor.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>

#include "daemon/session/health.h"
#include "kobject/log.h"

namespace koine {
namespace {

constexpr int beats_in_a_period = 4;
constexpr std::chrono::seconds time_to_stop{90};

}  // namespace

void Supervisor::ready() {
  tell("READY=1");
  if (inheritance_.watchdog.count() > 0) beat();
}

void Supervisor::stopping(std::chrono::milliseconds more) {
  next_beat_.clear();
  tell("STOPPING=1");
  if (more.count() == 0) return;
  tell("EXTEND_TIMEOUT_USEC=" + std::to_string(std::chrono::microseconds(more + time_to_stop).count()));
}

void Supervisor::beat() {
  const std::string complaint = health_.stuck_engines();
  if (complaint != std::exchange(last_complaint_, complaint)) {
    log(complaint.empty() ? LogLevel::info : LogLevel::error, complaint.empty() ? "every engine answers" : complaint);
    tell("STATUS=" + complaint);
  }
  if (complaint.empty()) tell("WATCHDOG=1");
  next_beat_.set(std::chrono::ceil<std::chrono::milliseconds>(inheritance_.watchdog / beats_in_a_period),
                 [this] { beat(); });
}

void Supervisor::tell(std::string_view news) const {
  const std::string& path = inheritance_.notify_socket;
  if (path.empty()) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = path.copy(address.sun_path, sizeof address.sun_path);
  if (path.starts_with('@')) address.sun_path[0] = '\0';
  const int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (sendto(descriptor, news.data(), news.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
             offsetof(sockaddr_un, sun_path) + length) < 0) {
    log(LogLevel::debug, "cannot write to NOTIFY_SOCKET: " + std::string(std::strerror(errno)));
  }
  close(descriptor);
}

}  // namespace koine
