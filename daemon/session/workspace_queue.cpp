#include "daemon/session/workspace_queue.h"

#include <algorithm>

#include "daemon/isolation/isolated_workspace.h"
#include "daemon/session/connection.h"
#include "daemon/session/reading_thread.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"
#include "kobject/thread_mark.h"

namespace koine {
namespace {

/// A client whose requests come closer together than this is worth reading from the workspace's own thread.
constexpr std::chrono::milliseconds chatty_gap{20};
/// After so many answers in a row within that time, it may share a thread with others.
constexpr int quick_answers_to_share = 2;
constexpr std::chrono::microseconds quick_answer{50};

}  // namespace

WorkspaceQueue::WorkspaceQueue(Services& services, WorkspaceOwner owner, std::string name,
                               const std::shared_ptr<IsolatedWorkspace>& isolated)
    : services_(services),
      owner_(std::move(owner)),
      name_(std::move(name)),
      scripts_(isolated ? isolated : services.host.make_workspace()),
      isolated_(isolated.get()),
      companion_(isolated ? services.host.make_workspace() : nullptr),
      handles_(services) {}

bool WorkspaceQueue::is_sandbox() const {
  return isolated_ != nullptr && (owner_.is_guest() || isolated_->is_sandbox());
}

void WorkspaceQueue::submit(RequestPointer request) {
  Lock lock(mutex_);
  if (ending_) {
    lock.unlock();
    const auto end = isolated_ != nullptr ? isolated_->end() : std::nullopt;
    return request->abort_unstarted(end.value_or(Error(Fault::cancelled, "the workspace was closed")));
  }
  if (request->request().may_overtake()) ++may_overtake_;
  const auto place = waiting_.insert(waiting_.end(), std::move(request));
  (*place)->place_in_queue = place;
  rouse(lock);
}

bool WorkspaceQueue::withdraw(RequestActivity& request) {
  Lock lock(mutex_);
  if (!request.place_in_queue) return false;
  const auto place = *request.place_in_queue;
  leave_queue(lock, request);
  waiting_.erase(place);
  rouse(lock);
  return true;
}

void WorkspaceQueue::leave_queue(const Lock&, RequestActivity& request) {
  request.place_in_queue.reset();
  if (request.request().may_overtake()) --may_overtake_;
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

bool WorkspaceQueue::lend_thread(const std::function<void()>& task) {
  Lock lock(mutex_);
  if (!keeps_thread_ || ending_ || lent_task_ || !running_.empty()) return false;
  lent_task_ = task;
  rouse_server(lock);
  return true;
}

void WorkspaceQueue::rouse(Lock& lock) {
  if (running_.empty() && active_ == 0) return rouse_server(lock);
  pass_turn(lock, nullptr);
}

void WorkspaceQueue::rouse_server(Lock& lock) {
  if (served_) {
    direct_read_ ? direct_read_->wake() : roused_.notify_one();
  } else if (ending_ && waiting_.empty() && concurrent_.empty() && !scripts_->needs_engines_to_close()) {
    end(lock);
  } else if (!waiting_.empty() || (ending_ && concurrent_.empty() && !ended_)) {
    served_ = true;
    if (!keeps_thread_ && isolated_ == nullptr && ReadingThread::take(*this)) return;
    if (waiting_.empty() || keeps_thread_ || waiting_.front()->request().needs_script_thread())
      return find_script_thread(lock);
    services_.threads.plain_workers().run([self = shared_from_this()] { self->serve(Server::plain_worker); });
  }
}

void WorkspaceQueue::find_script_thread(const Lock&) {
  Threads& threads = services_.threads;
  auto task = [self = shared_from_this()] { self->serve(Server::script_worker); };
  // A substitute is of no use to a request for the very engine that is held up.
  const std::string_view language = waiting_.empty() ? "" : waiting_.front()->request().params().string("language");
  const Engine* const wanted = services_.host.engines().find(language);
  if (isolated_ == nullptr && wanted != nullptr && wanted == threads.supplier())
    return threads.script_workers().run(std::move(task));
  threads.run_script(std::move(task));
}

bool WorkspaceQueue::can_go_on(const Lock&, Server server, Waiting::iterator next, bool at_end) const {
  if (server == Server::script_worker) return true;
  if (keeps_thread_ || (at_end && scripts_->needs_engines_to_close())) return false;
  if (next == waiting_.end()) return true;
  const Request& request = (*next)->request();
  return server == Server::plain_worker ? !request.needs_script_thread()
                                        : request.method().spec.lane != Lane::thread_bound;
}

void WorkspaceQueue::serve(Server server) {
  Lock lock(mutex_);
  bool worked = false;
  for (;;) {
    const auto next = pass_turn(lock, this);
    const bool at_end = ending_ && waiting_.empty() && running_.empty() && concurrent_.empty() && active_ == 0;
    if (!can_go_on(lock, server, next, at_end)) {
      direct_read_.reset();
      return find_script_thread(lock);
    }
    if (lent_task_) {
      direct_read_.reset();
      const auto task = std::exchange(lent_task_, nullptr);
      lock.unlock();
      task();
      lock.lock();
    } else if (next != waiting_.end()) {
      const RequestPointer request = begin(lock, next, true);
      const bool was_marked = is_thread_marked;
      run(lock, *request);
      if (is_thread_marked && !was_marked) marks_threads_ = true;
      if (server != Server::reading_thread) {
        choose_reader(lock, *request);
      } else if (is_thread_marked) {
        keep_from_crowd(lock, request->request().connection());
        server = Server::script_worker;
      }
      worked = true;
    } else if (at_end) {
      direct_read_.reset();
      return end(lock);
    } else if (direct_read_) {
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
    if (overtaker_ && (*next)->request().arrival() >= overtaker_->request().arrival()) continue;
    const Connection* connection = &(*next)->request().connection();
    if (std::ranges::find(held, connection) != held.end()) continue;
    if ((*next)->request().connection().hold_back(*this)) {
      if (name_.empty()) break;
      held.push_back(connection);
    } else if (!(*next)->request().waits_for_its_batch()) {
      return next;
    } else if (!may_overtake) {
      held.push_back(connection);
    }
  }
  return waiting_.end();
}

WorkspaceQueue::RequestPointer WorkspaceQueue::begin(const Lock& lock, Waiting::iterator next, bool on_own_thread) {
  RequestActivity& request = **next;
  running_.splice(running_.end(), waiting_, next);
  leave_queue(lock, request);
  request.turn = {.place = next, .on_own_thread = on_own_thread};
  if (on_own_thread) on_own_thread_.push_back(&request);
  take_turn(lock, request);
  overtake(lock);
  return *next;
}

void WorkspaceQueue::run(Lock& lock, RequestActivity& request) {
  request.turn->thread = logical_thread();
  lock.unlock();
  auto reply = request.execute();

  // It leaves before its reply does, so a client that has the reply never sees it running. It keeps the turn until
  // then, so that replies keep their order.
  lock.lock();
  const RequestActivity::Turn turn = *std::exchange(request.turn, std::nullopt);
  running_.erase(turn.place);
  if (turn.pauses > 0) take_turn(lock, request);
  const bool holds_nothing = running_.empty() && concurrent_.empty() && !keeps_thread_ && handles_.size() == 0;
  lock.unlock();
  request.conclude(std::move(reply));
  if (holds_nothing && isolated_ == nullptr) scripts_->return_borrowed();
  lock.lock();
  --active_;
  if (latest_ == &request) latest_ = nullptr;
  if (turn.on_own_thread) on_own_thread_.pop_back();
}

void WorkspaceQueue::choose_reader(Lock&, const RequestActivity& served) {
  const bool chatty = served.caller()->id == last_caller_ && served.request().arrival() - last_arrival_ < chatty_gap;
  last_caller_ = served.caller()->id;
  last_arrival_ = served.request().arrival();
  if (!chatty) quick_answers_ = 0;
  if (!chatty || !waiting_.empty() || !running_.empty()) return;
  // Past `max-pool-threads`, others wait for a borrowed thread.
  Threads& threads = services_.threads;
  if (!keeps_thread_ && (threads.script_workers().is_short() || threads.plain_workers().is_short()))
    return direct_read_.reset();
  Connection& connection = served.request().connection();
  const bool may_share =
      !keeps_thread_ && !marks_threads_ && isolated_ == nullptr && Clock::now() - last_arrival_ < quick_answer;
  quick_answers_ = may_share ? (quick_answers_ + 1) : 0;
  if (quick_answers_ == quick_answers_to_share) {
    quick_answers_ = 0;
    if (connection.join_crowd()) return direct_read_.reset();
  }
  if (!direct_read_) direct_read_ = connection.read_directly();
}

void WorkspaceQueue::keep_from_crowd(const Lock&, Connection& connection) {
  connection.end_direct_read();
  direct_read_ = connection.read_directly();
}

void WorkspaceQueue::await_input(Lock& lock, bool worked) {
  // Only this thread changes `direct_read_`.
  lock.unlock();
  const bool lasts = direct_read_->await_input(worked);
  lock.lock();
  if (!lasts) direct_read_.reset();
}

void WorkspaceQueue::end(Lock& lock) {
  if (std::exchange(ended_, true)) return;
  const auto self = shared_from_this();
  const bool held_thread = keeps_thread_;
  lock.unlock();
  handles_.close();
  scripts_->close();
  if (companion_ && companion_->needs_engines_to_close()) {
    services_.threads.run_script([companion = companion_] { companion->close(); });
  } else if (companion_) {
    companion_->close();
  }
  if (held_thread) services_.threads.forget_thread();
  services_.workspaces.ended(self, held_thread);
}

bool WorkspaceQueue::abort_current(const Error& reason) {
  Lock lock(mutex_);
  RequestPointer current;
  if (!running_.empty()) {
    current = latest_ != nullptr && latest_->turn ? *latest_->turn->place : running_.back();
  } else if (!waiting_.empty()) {
    current = waiting_.front();
  } else if (!concurrent_.empty()) {
    current = concurrent_.front();
  }
  lock.unlock();
  if (current) return current->abort(reason);
  scripts_->stop_work(reason);
  return false;
}

void WorkspaceQueue::abort_all(const Error& reason) {
  Lock lock(mutex_);
  std::vector<RequestPointer> requests(waiting_.begin(), waiting_.end());
  requests.insert(requests.end(), running_.begin(), running_.end());
  requests.insert(requests.end(), concurrent_.begin(), concurrent_.end());
  lock.unlock();
  for (const RequestPointer& request : requests) request->abort(reason);
}

void WorkspaceQueue::end_when_idle() {
  Lock lock(mutex_);
  ending_ = true;
  rouse(lock);
}

bool WorkspaceQueue::is_opening() const {
  const Lock lock(mutex_);
  const Waiting& first = running_.empty() ? waiting_ : running_;
  return !first.empty() && first.front()->request().method().spec.naming == Naming::opening;
}

std::size_t WorkspaceQueue::inspect(const std::function<void(const RequestActivity&)>& visit) const {
  const Lock lock(mutex_);
  for (const RequestPointer& request : running_) visit(*request);
  for (const RequestPointer& request : concurrent_) visit(*request);
  return waiting_.size();
}

}  // namespace koine
