#include "worker/keeper/keeper.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "worker/control/letter.h"
#include "worker/control/packing.h"
#include "worker/keeper/fork_gate.h"
#include "worker/keeper/sandbox_watch.h"
#include "worker/keeper/usage_watch.h"

namespace koine {
namespace {

using namespace std::chrono_literals;
using Order = control::KeeperOrder;

/// Most children have no descendants, and go within this time, so that /proc need not be read.
constexpr Clock::duration least_sweep_pause = 20ms;
/// The end is then reported although some descendant cannot be killed yet.
constexpr Clock::duration longest_killing = 5s;

int watch_children() {
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  return signalfd(-1, &children, SFD_NONBLOCK);
}

class Keeper {
 public:
  Keeper(int child, Attendants attendants) : child_(child) {
    if (attendants.init != 0) sandbox_.emplace(child, attendants, descendants_);
  }

  void run() {
    for (;; sleep()) {
      while (const auto letter = inbox_.take(control::keeper_socket)) obey(control::unpack<Order>(letter->bytes));
      reap();
      if (inbox_.is_closed() || (status_ && !spares_descendants())) start_killing();
      if (usage_ && Clock::now() >= usage_->due()) {
        if (const auto passed = usage_->look()) kill_for(*passed);
      }
      if (killing_since_ && has_children_) sweep();
      if (status_ && !reported_ && is_settled()) report_end();
      if (!has_children_) return;
    }
  }

 private:
  void sleep() {
    std::array<pollfd, 2> watched{{{.fd = signals_, .events = POLLIN},
                                   {.fd = inbox_.is_closed() ? -1 : control::keeper_socket, .events = POLLIN}}};
    int milliseconds = -1;
    if (killing_since_ || usage_) {
      const Clock::duration left = (killing_since_ ? next_sweep_ : usage_->due()) - Clock::now();
      milliseconds = static_cast<int>(std::max(std::chrono::ceil<std::chrono::milliseconds>(left), 0ms).count());
    }
    poll(watched.data(), watched.size(), milliseconds);
    for (signalfd_siginfo heard{}; read(signals_, &heard, sizeof heard) > 0;) {
    }
  }

  void obey(const Order& order) {
    reap();
    switch (order.kind) {
      case Order::Kind::kill:
        if (!status_) kill_for(order.reason);
        break;
      case Order::Kind::signal:
      case Order::Kind::signal_group:
        if (status_) break;
        if (order.kind == Order::Kind::signal || kill(-child_, order.signal) != 0) kill(child_, order.signal);
        break;
      case Order::Kind::spare_at_exit:
        spares_at_exit_ = true;
        break;
      case Order::Kind::spare_at_any_end:
        spares_at_exit_ = spares_at_signal_ = true;
        break;
      case Order::Kind::limit:
        if (!status_) set_limits(order.limits, order.own_threads);
        break;
    }
  }

  [[nodiscard]] bool spares_descendants() const {
    return !sandbox_ && (WIFEXITED(*status_) ? spares_at_exit_ : spares_at_signal_);
  }

  void set_limits(const ProcessLimits& limits, int own_threads) {
    control::KeeperReport answer;
    try {
      if (limits.memory_bytes || limits.cpu_seconds)
        usage_.emplace(limits, child_, descendants_, sandbox_ ? &*sandbox_ : nullptr);
      if (sandbox_) {
        sandbox_->set_limits(limits, own_threads);
      } else if (limits.processes) {
        gate_.emplace(*limits.processes, child_, descendants_);
      }
    } catch (const Error& error) {
      answer.text = error.what();
    }
    report(answer);
  }

  void reap() {
    // A storm of traced forks must not keep orders waiting. Each thread that goes on brings another SIGCHLD.
    for (int traced = 0; traced < most_stops_at_once;) {
      int status = 0;
      const pid_t found = sandbox_ ? sandbox_->take_news(status) : waitpid(-1, &status, WNOHANG | __WALL);
      has_children_ = found >= 0;
      if (found <= 0) return;
      if (found == child_ && !WIFSTOPPED(status) && !status_) status_ = status;
      if (gate_) gate_->hear(found, status);
      if (WIFSTOPPED(status)) ++traced;
    }
    raise(SIGCHLD);
  }

  void kill_for(const std::string& reason) {
    if (!killing_since_ && !status_) reason_ = reason;
    start_killing();
  }

  void start_killing() {
    if (killing_since_) return;
    killing_since_ = Clock::now();
    next_sweep_ = *killing_since_ + least_sweep_pause;
    usage_.reset();
    if (sandbox_) sandbox_->kill_all();
    if (status_) return;
    kill(-child_, SIGKILL);
    kill(child_, SIGKILL);
  }

  void sweep() {
    const bool child_just_ended = status_ && !sandbox_ && !std::exchange(swept_after_end_, true);
    if (!child_just_ended && Clock::now() < next_sweep_) return;
    descendants_.kill_all();
    const auto now = Clock::now();
    next_sweep_ = now + std::clamp<Clock::duration>((now - *killing_since_) / 8, 1ms, 1s);
  }

  [[nodiscard]] bool is_settled() const {
    return !has_children_ || !killing_since_ || Clock::now() - *killing_since_ > longest_killing;
  }

  void report_end() {
    ProcessEnd end{.reason = reason_.value_or(WIFSIGNALED(*status_) ? "signal" : "exit")};
    if (WIFSIGNALED(*status_)) {
      end.signal = WTERMSIG(*status_);
    } else {
      end.status = WEXITSTATUS(*status_);
    }
    report({.end = end});
    reported_ = true;
  }

  static void report(const control::KeeperReport& news) {
    control::send_letter(control::keeper_socket, control::pack(news), {}, control::WaitInPlace());
  }

  static constexpr int most_stops_at_once = 64;

  const int child_;
  const int signals_ = watch_children();
  control::Inbox inbox_;
  Descendants descendants_;
  std::optional<SandboxWatch> sandbox_;
  std::optional<UsageWatch> usage_;
  std::optional<ForkGate> gate_;
  bool spares_at_exit_ = false;
  bool spares_at_signal_ = false;
  bool has_children_ = true;
  /// As `waitpid` gave it, once the child has ended.
  std::optional<int> status_;
  std::optional<std::string> reason_;
  std::optional<Clock::time_point> killing_since_;
  Clock::time_point next_sweep_;
  bool swept_after_end_ = false;
  bool reported_ = false;
};

}  // namespace

void keep(int child, Attendants attendants) {
  Keeper(child, attendants).run();
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace koine
