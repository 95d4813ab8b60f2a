#include "daemon/session/workspace_queue.h"

#include <algorithm>

#include "daemon/host/runtime.h"
#include "daemon/session/connection.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"

namespace koine {
namespace {

/// A client whose requests come closer together than this is worth reading from the workspace's own thread.
constexpr std::chrono::milliseconds chatty_gap{20};

}  // namespace

WorkspaceQueue::WorkspaceQueue(Services& services, std::string name)
    : services_(services),
      name_(std::move(name)),
      scripts_(ScriptWorkspace::make(services.runtime)),
      handles_(services) {}

void WorkspaceQueue::submit(const RequestPointer& request) {
  Lock lock(mutex_);
  if (ending_) {
    lock.unlock();
    return request->abort_unstarted(Error(Fault::cancelled, "the workspace was closed"));
  }
  request->place_in_queue_ = waiting_.insert(waiting_.end(), request);
  rouse(lock);
}

bool WorkspaceQueue::withdraw(Request& request) {
  Lock lock(mutex_);
  if (!request.place_in_queue_) return false;
  waiting_.erase(*std::exchange(request.place_in_queue_, std::nullopt));
  rouse(lock);
  return true;
}

void WorkspaceQueue::reconsider() {
  Lock lock(mutex_);
  rouse(lock);
}

void WorkspaceQueue::keep_thread() {
  const Lock lock(mutex_);
  if (keeps_thread_) return;
  services_.workspaces.take_thread();
  keeps_thread_ = true;
}

void WorkspaceQueue::rouse(Lock& lock) {
  if (!running_.empty()) {
    if (running_.back().aside != nullptr) running_.back().aside->notify();
  } else if (served_) {
    if (loan_) loan_->wake();
    roused_.notify_one();
  } else if (ending_ && waiting_.empty() && !scripts_->needs_engines_to_close()) {
    end(lock);
  } else if (!waiting_.empty() || (ending_ && !ended_)) {
    served_ = true;
    const bool for_scripts = waiting_.empty() || keeps_thread_ || waiting_.front()->needs_script_thread();
    Runtime& runtime = services_.runtime;
    (for_scripts ? runtime.script_workers() : runtime.plain_workers()).run([self = shared_from_this(), for_scripts] {
      self->serve(for_scripts);
    });
  }
}

void WorkspaceQueue::serve(bool on_script_thread) {
  Lock lock(mutex_);
  bool worked = false;
  for (;;) {
    const auto next = running_.empty() ? next_ready(lock, false) : waiting_.end();
    const bool at_end = ending_ && waiting_.empty() && running_.empty();
    const bool needs_scripts = keeps_thread_ || (next != waiting_.end() && (*next)->needs_script_thread()) ||
                               (at_end && scripts_->needs_engines_to_close());
    if (needs_scripts && !on_script_thread) {
      loan_.reset();
      return services_.runtime.script_workers().run([self = shared_from_this()] { self->serve(true); });
    }
    if (next != waiting_.end()) {
      borrow_if_chatty(lock, *run(lock, next));
      worked = true;
    } else if (at_end) {
      loan_.reset();
      return end(lock);
    } else if (loan_) {
      await_input(lock, std::exchange(worked, false));
    } else if (keeps_thread_) {
      roused_.wait(lock);
    } else {
      served_ = false;
      return;
    }
  }
}

WorkspaceQueue::Waiting::iterator WorkspaceQueue::next_ready(const Lock&, bool may_overtake) {
  // A client that reads no replies must not hold up the others in a named workspace. Its own order is kept.
  std::vector<const Connection*> held;
  for (auto next = waiting_.begin(); next != waiting_.end(); ++next) {
    const Connection* connection = &(*next)->connection();
    if (std::ranges::find(held, connection) != held.end()) continue;
    if ((*next)->connection().hold_back(*this)) {
      if (name_.empty()) break;
      held.push_back(connection);
    } else if (!(*next)->waits_for_its_batch()) {
      return next;
    } else if (!may_overtake) {
      held.push_back(connection);
    }
  }
  return waiting_.end();
}

WorkspaceQueue::RequestPointer WorkspaceQueue::run(Lock& lock, Waiting::iterator next) {
  RequestPointer request = std::move(*next);
  waiting_.erase(next);
  request->place_in_queue_.reset();
  running_.push_back({.request = request});
  lock.unlock();
  Request::Reply reply = request->execute();

  // It leaves before its reply does, so a client that has the reply never sees it running.
  lock.lock();
  std::erase_if(running_, [&](const Running& running) { return running.request == request; });
  lock.unlock();
  request->conclude(std::move(reply));
  lock.lock();
  return request;
}

void WorkspaceQueue::borrow_if_chatty(Lock&, const Request& served) {
  const bool chatty = served.caller()->id == last_caller_ && served.arrival() - last_arrival_ < chatty_gap;
  last_caller_ = served.caller()->id;
  last_arrival_ = served.arrival();
  if (chatty && !loan_ && waiting_.empty()) loan_ = served.connection().lend();
}

void WorkspaceQueue::await_input(Lock& lock, bool worked) {
  // Only this thread changes `loan_`.
  lock.unlock();
  const bool lasts = loan_->await_input(worked);
  lock.lock();
  if (!lasts) loan_.reset();
}

void WorkspaceQueue::end(Lock& lock) {
  if (std::exchange(ended_, true)) return;
  const auto self = shared_from_this();
  const bool held_thread = keeps_thread_;
  lock.unlock();
  handles_.close();
  scripts_->close();
  if (held_thread) services_.runtime.forget_thread();
  services_.workspaces.ended(self, held_thread);
}

void WorkspaceQueue::step_aside(const Activity* waiter, Signal& signal, const std::function<bool()>& done) {
  Lock lock(mutex_);
  const auto own_turn = [&] { return !running_.empty() && running_.back().request.get() == waiter; };
  const auto stand_down = [&] {
    for (Running& running : running_) {
      if (running.aside == &signal) running.aside = nullptr;
    }
    rouse(lock);
  };
  try {
    while (!done()) {
      if (own_turn() && running_.back().aside == nullptr) running_.back().aside = &signal;
      const auto next = own_turn() && running_.back().aside == &signal ? next_ready(lock, true) : waiting_.end();
      if (next != waiting_.end()) {
        run(lock, next);
        lock.unlock();
        check_stop();
      } else {
        lock.unlock();
        signal.wait();
      }
      lock.lock();
    }
  } catch (...) {
    if (!lock) lock.lock();
    stand_down();
    throw;
  }
  stand_down();
}

bool WorkspaceQueue::has_stepped_aside(const Request& request) const {
  const Lock lock(mutex_);
  return std::ranges::any_of(
      running_, [&](const Running& running) { return running.request.get() == &request && running.aside; });
}

bool WorkspaceQueue::abort_current(const Error& reason) {
  Lock lock(mutex_);
  RequestPointer current;
  if (!running_.empty()) {
    current = running_.back().request;
  } else if (!waiting_.empty()) {
    current = waiting_.front();
  }
  lock.unlock();
  if (current) return current->abort(reason);
  scripts_->stop_work(reason);
  return false;
}

void WorkspaceQueue::abort_all(const Error& reason) {
  Lock lock(mutex_);
  std::vector<RequestPointer> requests(waiting_.begin(), waiting_.end());
  for (const Running& running : running_) requests.push_back(running.request);
  lock.unlock();
  for (const RequestPointer& request : requests) request->abort(reason);
}

void WorkspaceQueue::end_when_idle() {
  Lock lock(mutex_);
  ending_ = true;
  rouse(lock);
}

std::size_t WorkspaceQueue::inspect(const std::function<void(const Request&)>& visit) const {
  const Lock lock(mutex_);
  for (const Running& running : running_) visit(*running.request);
  return waiting_.size();
}

}  // namespace koine
