#include "daemon/transport/crowd.h"

#include <algorithm>

#include "daemon/transport/socket_link.h"
#include "host/threads/threads.h"
#include "kobject/thread_mark.h"

namespace koine {
namespace {

using namespace std::chrono_literals;

/// About what it costs to give a request a thread of its own.
constexpr Clock::duration fair_visit = 20us;
constexpr Clock::duration most_overtime = 1ms;
constexpr Clock::duration shortest_bar = 20ms;
constexpr int most_bars = 5;
constexpr int visits_to_be_forgiven = 64;

/// A visit that lasts from one look to the next is a stall.
constexpr Clock::duration time_between_looks = 1ms;
constexpr Clock::duration delay_of_a_stall = 2 * time_between_looks;
/// The crowd disperses once its members have been delayed by this much, beyond one part of the time in so many.
constexpr Clock::duration most_delay = 2ms;
constexpr int time_for_each_delay = 3;

constexpr auto longest_silence = 50ms;

}  // namespace

bool CrowdStanding::count_visit(Clock::duration taken) {
  is_lively_ = true;
  if (++visits_ == visits_to_be_forgiven) bars_ = 0;
  overtime_ = std::max(Clock::duration::zero(), overtime_ + taken - fair_visit);
  return overtime_ <= most_overtime;
}

void CrowdStanding::bar() {
  // One delay may be the machine's, or another client's.
  if (bars_ > 0) barred_until_ = Clock::now() + (shortest_bar * (1 << (2 * (bars_ - 1))));
  if (bars_ < most_bars) ++bars_;
  visits_ = 0;
  overtime_ = {};
}

bool Crowd::add(int socket, std::shared_ptr<SocketLink> link) {
  const Lock lock(mutex_);
  if ((!has_leader_ && !find_leader(lock)) || !members_.add(socket, std::move(link))) return false;
  // It may need its thread again just when the engine that makes them is held up.
  threads_.script_workers().keep_idle(1);
  return true;
}

void Crowd::remove(int socket) {
  members_.remove(socket);
  threads_.script_workers().keep_idle(-1);
}

void Crowd::relieve_from(const SocketLink& link) {
  const Lock lock(mutex_);
  if (visited_ == &link) replace_leader(lock);
}

void Crowd::replace_leader(const Lock& lock) {
  give_up_leader(lock);
  if (!find_leader(lock)) disperse_soon();
}

bool Crowd::find_leader(const Lock&) {
  Threads::Task task = [this, term = term_] { lead(term); };
  has_leader_ = threads_.script_workers().run_if_idle(task);
  if (has_leader_) threads_.script_workers().exempt(1);
  return has_leader_;
}

void Crowd::give_up_leader(const Lock&) {
  ++term_;
  visited_.reset();
  has_leader_ = false;
  threads_.script_workers().exempt(-1);
}

void Crowd::lead(std::uint64_t term) {
  if (is_thread_marked) {
    begin_visit(Lock(mutex_), nullptr);
    logging_failure_of_io([this] { threads_.forget_thread(); });
    if (!end_visit(Lock(mutex_), term, {})) return;
  }
  // The last leader may have left requests unrun, and replies unsent.
  SocketSet::Links ready = members_.all();
  std::vector<Clock::duration> times;
  for (auto next_dismissal = Clock::now() + longest_silence;; members_.find_ready(ready, longest_silence)) {
    // Each step is done for all before the next, so that its code stays in the processor's caches.
    for (const auto& link : ready) logging_failure_of_io([&] { link->read_in_crowd(); });
    if (!visit(term, ready, times)) return;
    for (std::size_t index = 0; index < ready.size(); ++index) ready[index]->flush_in_crowd(times[index]);
    const auto now = Clock::now();
    if (now < next_dismissal) continue;
    if (!dismiss_the_silent()) return;
    next_dismissal = now + longest_silence;
  }
}

bool Crowd::visit(std::uint64_t term, const SocketSet::Links& links, std::vector<Clock::duration>& times) {
  times.clear();
  auto now = Clock::now();
  Lock lock(mutex_);
  for (const auto& link : links) {
    begin_visit(lock, link.get());
    lock.unlock();
    logging_failure_of_io([&] { link->serve_in_crowd(); });
    const auto began = std::exchange(now, Clock::now());
    times.push_back(now - began);
    lock.lock();
    if (!end_visit(lock, term, times.back())) return false;
  }
  return true;
}

void Crowd::begin_visit(const Lock&, SocketLink* link) {
  visited_ = link;
  ++visits_;
  if (!visits_seen_) {
    visits_seen_ = visits_;
    threads_.timers().after(time_between_looks, [this] { look_for_stall(); });
  }
}

bool Crowd::end_visit(const Lock& lock, std::uint64_t term, Clock::duration taken) {
  if (term != term_) return false;
  visited_.reset();
  // One that took longer than a stall, and was not seen to, was held up with the whole process.
  if (taken > fair_visit) count_delay(lock, std::min(taken - fair_visit, delay_of_a_stall));
  if (is_thread_marked) replace_leader(lock);
  return term == term_;
}

bool Crowd::dismiss_the_silent() {
  for (const auto& link : members_.all()) link->leave_crowd(SocketLink::Leaving::if_silent);
  const Lock lock(mutex_);
  if (members_.size() > 0) return true;
  give_up_leader(lock);
  return false;
}

void Crowd::look_for_stall() {
  Lock lock(mutex_);
  if (std::exchange(*visits_seen_, visits_) != visits_) {
    threads_.timers().after(time_between_looks, [this] { look_for_stall(); });
    return;
  }
  visits_seen_.reset();
  if (!visited_) return;
  const auto stalled = *visited_ != nullptr ? (*visited_)->shared_from_this() : nullptr;
  count_delay(lock, delay_of_a_stall);
  replace_leader(lock);
  lock.unlock();
  if (stalled) stalled->leave_crowd(SocketLink::Leaving::barred);
}

void Crowd::count_delay(const Lock&, Clock::duration delay) {
  const auto now = Clock::now();
  recovered_at_ = std::max(recovered_at_, now - delay) + (time_for_each_delay * delay);
  if (recovered_at_ - now <= time_for_each_delay * most_delay) return;
  recovered_at_ = now;
  disperse_soon();
}

/// On another thread, which holds no link's lock.
void Crowd::disperse_soon() {
  threads_.timers().after({}, [this] {
    for (const auto& link : members_.all()) link->leave_crowd(SocketLink::Leaving::freely);
  });
}

}  // namespace koine
