#include "daemon/isolation/kept_process.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "kobject/log.h"
#include "worker/control/packing.h"

namespace koine {

using control::KeeperOrder;
using control::KeeperReport;

std::shared_ptr<KeptProcess> KeptProcess::watch(Poller& poller, control::Descriptor socket, int keeper) {
  const int number = socket.get();
  auto process = std::make_shared<KeptProcess>(std::move(socket), keeper);
  poller.watch(number, [process] { return process->read(); });
  return process;
}

void KeptProcess::order(const KeeperOrder& order) {
  const bool kills = order.kind == KeeperOrder::Kind::kill;
  if (const std::lock_guard lock(mutex_); kills && !kill_reason_) kill_reason_ = order.reason;
  try {
    const auto refuse = [](int, short) { throw Error(Fault::limit, "the keeper has too many orders"); };
    control::send_letter(socket_.get(), control::pack(order), {}, refuse);
  } catch (const Error&) {
    // Only a flood of signals fills the socket, and the kernel would merge those too.
    if (kills) hang_up();
  }
}

void KeptProcess::hang_up() { shutdown(socket_.get(), SHUT_WR); }

void KeptProcess::note_pid(int pid) {
  const std::lock_guard lock(mutex_);
  pid_ = pid;
}

void KeptProcess::on_end(EndAction action) {
  std::unique_lock lock(mutex_);
  if (!ending_) return end_actions_.push_back(std::move(action));
  lock.unlock();
  action(*ending_->end);
}

bool KeptProcess::has_ended() const {
  const std::lock_guard lock(mutex_);
  return ending_.has_value();
}

void KeptProcess::set_limits(const ProcessLimits& limits, int own_threads, Clock::time_point until) {
  order({.kind = KeeperOrder::Kind::limit, .limits = limits, .own_threads = own_threads});
  std::unique_lock lock(mutex_);
  if (!waiters_.wait(lock, until, [this] { return answer_ || ending_; })) {
    throw Error(Fault::limit, "the limits could not be set in time (setting template-ms)");
  }
  if (answer_ && !answer_->empty()) throw Error(Fault::limit, *answer_);
}

std::optional<KeeperReport> KeptProcess::await_end(Clock::time_point until) {
  std::unique_lock lock(mutex_);
  waiters_.wait(lock, until, [this] { return ending_.has_value(); });
  return ending_;
}

void KeptProcess::await_keeper_gone(Clock::time_point until) {
  std::unique_lock lock(mutex_);
  waiters_.wait(lock, until, [this] { return is_keeper_gone_; });
}

bool KeptProcess::read() {
  try {
    while (const auto letter = inbox_.take(socket_.get())) hear(control::unpack<KeeperReport>(letter->bytes));
  } catch (...) {
    log(LogLevel::error, "while hearing of a process: " + current_error().report());
    hang_up();
  }
  if (inbox_.is_closed()) lose_keeper();
  return !inbox_.is_closed();
}

void KeptProcess::hear(KeeperReport report) {
  std::unique_lock lock(mutex_);
  waiters_.wake_all(lock);
  if (ending_) return;
  if (!report.end) {
    answer_ = std::move(report.text);
    return;
  }
  ending_ = std::move(report);
  const auto actions = std::exchange(end_actions_, {});
  lock.unlock();
  for (const EndAction& action : actions) action(*ending_->end);
}

void KeptProcess::lose_keeper() {
  if (keeper_ > 0) waitpid(keeper_, nullptr, 0);
  std::unique_lock lock(mutex_);
  // A keeper that was killed takes its child along. What has left the child's group falls to the template's keeper.
  if (!ending_ && pid_ > 1) kill(-pid_, SIGKILL);
  const ProcessEnd killed{.reason = kill_reason_.value_or("signal"), .signal = SIGKILL};
  is_keeper_gone_ = true;
  lock.unlock();
  hear({.end = killed});
}

std::string describe_end(const ProcessEnd& end) {
  if (!end.signal) return "status " + std::to_string(end.status.value_or(0));
  const char* const name = sigabbrev_np(*end.signal);
  return "signal " + std::to_string(*end.signal) + (name == nullptr ? "" : std::string(" (SIG") + name + ")");
}

}  // namespace koine
