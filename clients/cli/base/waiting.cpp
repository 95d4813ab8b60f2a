#include "clients/cli/base/waiting.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <limits>

#include "clients/cli/base/failure.h"

namespace koine::cli {
namespace {

std::atomic<int> pending_signal = 0;
/// Rings for a signal that comes between the look at `pending_signal` and the start of `poll`.
int bell = -1;
int side_descriptor = -1;
std::function<void()> side_action;
/// Set while a message is being sent: when a signal that has come ends that all the same.
std::optional<Deadline> signal_due;

void on_signal(int number) {
  const int saved = errno;
  if (number != SIGCHLD) pending_signal = number;
  eventfd_write(bell, 1);
  errno = saved;
}

void handle(int number, int flags) {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = flags;
  sigaction(number, &action, nullptr);
}

}  // namespace

void catch_signals() {
  bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  handle(SIGINT, 0);
  handle(SIGTERM, 0);
  handle(SIGCHLD, SA_RESTART);
  std::signal(SIGPIPE, SIG_IGN);
}

WholeMessage::WholeMessage() { signal_due = never; }

WholeMessage::~WholeMessage() { signal_due.reset(); }

void check_interrupt() {
  if (signal_due == never && pending_signal != 0) signal_due = Clock::now() + std::chrono::seconds(2);
  if (signal_due && Clock::now() < *signal_due) return;
  if (const int number = pending_signal.exchange(0); number != 0) throw Interrupted(number);
}

void serve_meanwhile(int descriptor, std::function<void()> action) {
  side_descriptor = descriptor;
  side_action = std::move(action);
}

bool doze(int descriptor, short events, Deadline deadline) {
  check_interrupt();
  const Deadline now = Clock::now();
  if (deadline <= now) throw TimedOut();
  const Deadline until = std::clamp(signal_due.value_or(never), now, deadline);
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - now).count();
  // The action may send a message, which must not land in the middle of another.
  std::array<pollfd, 3> watched{{{.fd = descriptor, .events = events},
                                 {.fd = bell, .events = POLLIN},
                                 {.fd = events == POLLIN ? side_descriptor : -1, .events = POLLIN}}};
  poll(watched.data(), watched.size(), static_cast<int>(std::min<long>(left, std::numeric_limits<int>::max())));
  if (eventfd_t rings = 0; watched[1].revents != 0) eventfd_read(bell, &rings);
  if (watched[2].revents != 0) side_action();
  check_interrupt();
  return watched[0].revents != 0;
}

void wait_for(int descriptor, short events, Deadline deadline) {
  while (!doze(descriptor, events, deadline)) {
  }
}

}  // namespace koine::cli
