#include "daemon/process/inheritance.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "kobject/error.h"

namespace koine {
namespace {

constexpr int first_passed_descriptor = 3;

std::string take_variable(const char* name) {
  char* const value = std::getenv(name);
  if (value == nullptr) return {};
  std::string text = value;
  // /proc/self/environ shows these bytes even after unsetenv.
  explicit_bzero(value, text.size());
  unsetenv(name);
  return text;
}

/// Zero where it is unset.
std::int64_t take_number(const char* name) {
  const std::string text = take_variable(name);
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::vector<int> take_sockets() {
  const bool are_ours = take_number("LISTEN_PID") == getpid();
  const std::int64_t count = take_number("LISTEN_FDS");
  take_variable("LISTEN_FDNAMES");
  std::vector<int> sockets;
  for (int descriptor = first_passed_descriptor; are_ours && std::ssize(sockets) < count; ++descriptor) {
    int listens = 0;
    socklen_t size = sizeof listens;
    if (getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) != 0 || listens == 0) {
      throw Error(Fault::invalid, "LISTEN_FDS names a descriptor that does not listen; use ListenStream, Accept=no");
    }
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    sockets.push_back(descriptor);
  }
  return sockets;
}

/// The token, and what systemd tells a service's main process.
bool is_for_daemon_alone(std::string_view entry) {
  constexpr std::array names{
      "KOINE_TOKEN",           "LISTEN_PID",           "LISTEN_PIDFDID",   "LISTEN_FDS",
      "LISTEN_FDNAMES",        "NOTIFY_SOCKET",        "WATCHDOG_PID",     "WATCHDOG_USEC",
      "INVOCATION_ID",         "JOURNAL_STREAM",       "SYSTEMD_EXEC_PID", "CREDENTIALS_DIRECTORY",
      "MEMORY_PRESSURE_WATCH", "MEMORY_PRESSURE_WRITE"};
  return std::ranges::find(names, entry.substr(0, entry.find('='))) != names.end();
}

}  // namespace

Surroundings note_surroundings() {
  std::error_code removed;
  Surroundings surroundings{.folder = std::filesystem::current_path(removed), .umask = umask(0)};
  umask(surroundings.umask);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!is_for_daemon_alone(*entry)) surroundings.environment.emplace_back(*entry);
  }
  return surroundings;
}

Inheritance take_inheritance(const Settings& settings) {
  Inheritance inheritance{.token = take_variable("KOINE_TOKEN"),
                          .sockets = take_sockets(),
                          .notify_socket = take_variable("NOTIFY_SOCKET"),
                          .watchdog = std::chrono::microseconds(take_number("WATCHDOG_USEC"))};
  if (const auto watched = take_number("WATCHDOG_PID"); watched != 0 && watched != getpid()) inheritance.watchdog = {};
  // It serves one command, which may itself be a service.
  if (settings.is_private()) inheritance = {};
  if (std::ranges::count(settings.listen, Address::Transport::stdio, &Address::transport) > 0) {
    inheritance.input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, first_passed_descriptor);
    inheritance.output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, first_passed_descriptor);
    if (inheritance.input < 0 || inheritance.output < 0) throw Error(Fault::invalid, "stdio is closed");
  }
  return inheritance;
}

}  // namespace koine
