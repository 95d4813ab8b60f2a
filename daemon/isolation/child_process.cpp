#include "daemon/isolation/child_process.h"

#include <csignal>

#include "worker/control/packing.h"
#include "worker/control/process_facts.h"

namespace koine {

using namespace std::chrono_literals;
using Order = control::KeeperOrder::Kind;

Seat::Seat(std::atomic<std::size_t>& taken, std::size_t most) : taken_(taken) {
  for (std::size_t seen = taken; seen < most;) {
    if (taken.compare_exchange_weak(seen, seen + 1)) return;
  }
  throw Error::past_limit("number of isolated workspaces", most, "max-isolated-workspaces");
}

void Seat::leave() {
  if (!is_left_.exchange(true)) --taken_;
}

ChildProcess::ChildProcess(Hatchling hatchling, std::weak_ptr<TemplateProcess> parent, Poller& poller)
    : parent_(std::move(parent)),
      kept_(KeptProcess::watch(poller, std::move(hatchling.keeper))),
      socket_(std::move(hatchling.socket)) {}

ChildProcess::~ChildProcess() {
  if (seat_) seat_->leave();
  if (are_descendants_spared_) {
    kept_->order({.kind = Order::spare_at_any_end});
    signal(SIGKILL, false);
  } else {
    kept_->hang_up();
  }
}

void ChildProcess::send_wishes(const ProcessWishes& wishes, const TemplateProcess& parent) {
  const auto until = parent.deadline();
  const auto wait = [&](int socket, short events) { parent.await(socket, events, until); };
  // A template that cannot fork says so without reading this.
  control::send_letter(socket_.get(), control::pack(wishes), wishes.streams, wait);
}

bool ChildProcess::finish_set_up(const ProcessWishes& wishes, const TemplateProcess& parent) {
  const auto until = parent.deadline();
  const auto wait = [&](int socket, short events) { parent.await(socket, events, until); };
  const auto letter = control::receive_letter(socket_.get(), wait);
  if (!letter) return false;
  const auto report = control::unpack<control::ChildReport>(letter->bytes);
  if (report.failure) {
    for (const Fault refusal : {Fault::not_found, Fault::limit, Fault::denied}) {
      if (report.fault == refusal) throw Error(refusal, *report.failure);
    }
    throw parent.failure("could not make a workspace: " + *report.failure);
  }
  pid_ = report.pid;
  kept_->note_pid(pid_);
  if (wishes.limits.need_keeper()) kept_->set_limits(wishes.limits, report.own_threads, until);
  return true;
}

std::string ChildProcess::describe_death() {
  const auto report = kept_->await_end(Clock::now() + 1s);
  if (!report) return "its process closed its socket";
  return "its process ended with " + describe_end(*report->end);
}

void ChildProcess::occupy(std::shared_ptr<Seat> seat) {
  seat_ = std::move(seat);
  kept_->on_end([seat = seat_](const ProcessEnd&) { seat->leave(); });
}

std::size_t ChildProcess::memory_bytes() const {
  if (kept_->has_ended()) return 0;
  return static_cast<std::size_t>(control::process_bytes(pid_, "smaps_rollup", {"Private_Clean", "Private_Dirty"}));
}

void ChildProcess::kill(std::string reason) {
  seat_->leave();
  kept_->order({.kind = Order::kill, .reason = std::move(reason)});
}

void ChildProcess::signal(int number, bool to_group) {
  kept_->order({.kind = to_group ? Order::signal_group : Order::signal, .signal = number});
}

void ChildProcess::spare_descendants() {
  are_descendants_spared_ = true;
  kept_->order({.kind = Order::spare_at_exit});
}

void ChildProcess::note_program(std::string_view language) {
  if (const auto parent = parent_.lock()) parent->note_program(language);
}

}  // namespace koine
