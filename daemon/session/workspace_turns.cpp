// Whose turn it is in a workspace, and on which thread, while some of its requests wait for a client's callback.
#include <algorithm>

#include "daemon/session/connection.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"

namespace koine {
namespace {

/// How long a callback's answer may take before requests that were sent earlier, and so are no part of it, go ahead.
constexpr std::chrono::milliseconds head_start{20};
/// How long one request waits for another that may be waiting for it in turn, as on a script's own lock.
constexpr std::chrono::milliseconds patience{100};
constexpr std::size_t most_nested = 8;
constexpr std::size_t most_concurrent = 256;
constexpr std::size_t stack_for_a_request = std::size_t{2} << 20U;

std::exception_ptr failure_of(const auto& step) {
  try {
    step();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

/// Gives the stop that ended the wait, if one did.
std::exception_ptr sleep(std::unique_lock<std::mutex>& lock, Signal& signal,
                         std::optional<Clock::time_point> until = {}) {
  lock.unlock();
  auto stop = failure_of([&] { signal.wait(until); });
  lock.lock();
  return stop;
}

}  // namespace

/// A thread that waits for a request, and can run another on top of it meanwhile.
struct WorkspaceQueue::IdleThread {
  Signal& signal;
  bool keeps_lock = KeptLock::held_here();
  bool has_room = on_own_stack() && stack_left() > stack_for_a_request;
};

WorkspaceQueue::Waiting::iterator WorkspaceQueue::pass_turn(Lock& lock, const void* asker) {
  const auto none = waiting_.end();
  if (!resuming_.empty()) resuming_.front()->notify();
  if (active_ > 0 || !resuming_.empty()) {
    overtake(lock);
    return none;
  }
  auto next = next_ready(lock, !running_.empty());
  while (next != none && run_concurrently(lock, next)) next = next_ready(lock, !running_.empty());
  if (next == none) return none;
  if (running_.size() == 1 && (*next)->request().arrival() < stepped_aside_at_ &&
      postpone(lock, stepped_aside_at_ + head_start))
    return none;

  const auto offer_to = [&](IdleThread& idle) {
    if (&idle == asker) return next;
    idle.signal.notify();
    return none;
  };
  if (const auto keeper = std::ranges::find_if(idle_threads_, &IdleThread::keeps_lock); keeper != idle_threads_.end())
    return (*keeper)->has_room ? offer_to(**keeper) : none;
  if (on_own_thread_.empty()) {
    if (asker == this) return next;
    rouse_server(lock);
    return none;
  }
  // What lies under a request cannot go on before it ends, so one that will wait for its client gets its own stack.
  if (on_own_thread_.size() < most_nested && !(*next)->request().brings_callback()) {
    if (!idle_threads_.empty() && idle_threads_.back()->has_room) return offer_to(*idle_threads_.back());
    // Where another thread made the callback, this workspace's own may be about to wait for a promise.
    if (postpone(lock, on_own_thread_.back()->turn->first_aside + patience)) return none;
  }
  run_elsewhere(lock, next);
  return none;
}

bool WorkspaceQueue::postpone(const Lock&, Clock::time_point until) {
  const auto now = Clock::now();
  if (now >= until) return false;
  if (next_look_ <= now || until < next_look_) {
    next_look_ = until;
    services_.threads.timers().at(until, [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->reconsider();
    });
  }
  return true;
}

void WorkspaceQueue::run_elsewhere(Lock& lock, Waiting::iterator next) {
  if (!services_.workspaces.take_extra_thread()) return;
  services_.threads.run_script([self = shared_from_this(), request = begin(lock, next, false)] {
    {
      Lock lock(self->mutex_);
      self->run(lock, *request);
      self->rouse(lock);
    }
    self->services_.threads.forget_thread();
    self->services_.workspaces.give_back_extra_thread();
  });
}

bool WorkspaceQueue::run_concurrently(const Lock& lock, Waiting::iterator next) {
  if (!(*next)->request().is_concurrent() || concurrent_.size() >= most_concurrent) return false;
  if (!services_.workspaces.take_extra_thread()) return false;
  concurrent_.splice(concurrent_.end(), waiting_, next);
  leave_queue(lock, **next);
  services_.threads.run_script([self = shared_from_this(), request = *next, next] {
    auto reply = request->execute();
    Lock lock(self->mutex_);
    self->concurrent_.erase(next);
    lock.unlock();
    request->conclude(std::move(reply));
    self->reconsider();
    self->services_.threads.forget_thread();
    self->services_.workspaces.give_back_extra_thread();
  });
  return true;
}

void WorkspaceQueue::overtake(const Lock& lock) {
  if (may_overtake_ == 0 || overtaker_ || running_.empty()) return;
  std::vector<const Connection*> in_the_way;
  for (const RequestPointer& running : running_) {
    const Request& request = running->request();
    if (request.method().spec.naming == Naming::opening || request.may_overtake()) return;
    if (!request.is_detached() && running->turn->pauses == 0) in_the_way.push_back(&request.connection());
  }
  const auto is_free = [&](const RequestPointer& waiting) {
    const Request& request = waiting->request();
    // Client libraries send `release` by themselves, at any time.
    if (request.is_detached() || request.method().spec.naming == Naming::if_alive) return false;
    if (std::ranges::count(in_the_way, &request.connection()) > 0) return false;
    in_the_way.push_back(&request.connection());
    return request.may_overtake() && !request.waits_for_its_batch() && !request.connection().hold_back(*this);
  };
  const auto next = std::ranges::find_if(waiting_, is_free);
  if (next == waiting_.end()) return;
  concurrent_.splice(concurrent_.end(), waiting_, next);
  leave_queue(lock, **next);
  overtaker_ = *next;
  services_.threads.plain_workers().run([self = shared_from_this(), request = *next, next] {
    auto reply = request->execute(true);
    Lock lock(self->mutex_);
    self->concurrent_.erase(next);
    lock.unlock();
    request->conclude(std::move(reply));
    lock.lock();
    self->overtaker_.reset();
    self->rouse(lock);
  });
}

void WorkspaceQueue::pause(const Lock&, RequestActivity& request) {
  if (!request.turn || request.turn->pauses++ > 0) return;
  --active_;
  if (latest_ == &request) latest_ = nullptr;
  stepped_aside_at_ = Clock::now();
  request.turn->first_aside = std::min(request.turn->first_aside, stepped_aside_at_);
}

void WorkspaceQueue::resume(const Lock& lock, RequestActivity& request) {
  if (request.turn && --request.turn->pauses == 0) take_turn(lock, request);
}

void WorkspaceQueue::take_turn(const Lock&, RequestActivity& request) {
  ++active_;
  latest_ = &request;
  // Only another that runs can be waiting for the turn.
  if (running_.size() > (request.turn ? 1 : 0)) turn_taken_at_ = Clock::now();
}

void WorkspaceQueue::step_aside(RequestActivity& waiter, Signal& signal, const std::atomic<bool>& done) {
  Lock lock(mutex_);
  pause(lock, waiter);
  auto stop = serve_others_until(lock, waiter, signal, done);
  if (!stop && waiter.turn && waiter.turn->thread == logical_thread() && !KeptLock::held_here())
    stop = await_turn(lock, signal);
  resume(lock, waiter);
  if (waiter.turn) pass_turn(lock, nullptr);
  if (stop) std::rethrow_exception(stop);
}

void WorkspaceQueue::await(RequestActivity& waiter, Signal& signal, const std::atomic<bool>& done) {
  Lock lock(mutex_);
  const auto stop = serve_others_until(lock, waiter, signal, done);
  if (waiter.turn) pass_turn(lock, nullptr);
  if (stop) std::rethrow_exception(stop);
}

std::exception_ptr WorkspaceQueue::serve_others_until(Lock& lock, RequestActivity& waiter, Signal& signal,
                                                      const std::atomic<bool>& done) {
  IdleThread idle{signal};
  std::exception_ptr stop;
  while (!done && !stop) {
    const auto& turn = waiter.turn;
    const bool on_own_thread = turn && turn->on_own_thread && turn->thread == logical_thread();
    if (on_own_thread || (turn && idle.keeps_lock)) idle_threads_.push_back(&idle);
    const auto next = turn ? pass_turn(lock, &idle) : waiting_.end();
    const bool has_guest = next != waiting_.end();
    if (!has_guest) stop = sleep(lock, signal);
    std::erase(idle_threads_, &idle);
    if (!has_guest) continue;

    pause(lock, waiter);
    run(lock, *begin(lock, next, on_own_thread));
    resume(lock, waiter);
    stop = failure_of(check_stop);
  }
  return stop;
}

std::exception_ptr WorkspaceQueue::await_turn(Lock& lock, Signal& signal) {
  const auto place = resuming_.insert(resuming_.end(), &signal);
  std::exception_ptr stop;
  while (!stop) {
    const bool is_first = place == resuming_.begin();
    if (is_first && (latest_ == nullptr || Clock::now() >= turn_taken_at_ + patience)) break;
    stop = sleep(lock, signal, is_first ? std::optional(turn_taken_at_ + patience) : std::nullopt);
  }
  resuming_.erase(place);
  return stop;
}

bool WorkspaceQueue::has_stepped_aside(const RequestActivity& request) const {
  const Lock lock(mutex_);
  return request.turn && request.turn->pauses > 0;
}

}  // namespace koine
