// A connection's life and its backlog. What it does with messages is in dispatch.cpp.
#include "daemon/session/connection.h"

#include <algorithm>

#include "daemon/access/grant.h"
#include "daemon/session/cluster.h"
#include "daemon/session/disconnect.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "store/store.h"

namespace koine {
namespace {

/// Streamed output gains nothing from a longer backlog than this.
constexpr std::size_t output_backlog = std::size_t{1} << 20U;
/// How long an event loop waits for a client to read that much.
constexpr std::chrono::milliseconds longest_hold_up{250};

std::int64_t next_connection_id(Services& services) {
  return ++services.connections_ever + (services.cluster != nullptr ? services.cluster->first_connection() : 0);
}

}  // namespace

Connection::Connection(Services& services, std::shared_ptr<Link> link, Admission admission)
    : services_(services),
      admission_(std::move(admission)),
      caller_(std::make_shared<Caller>(caller_of(next_connection_id(services), admission_))),
      outbox_(link, services.settings.limits.unsent_bytes),
      gate_(services.store.durability(), outbox_),
      link_(std::move(link)) {
  const std::size_t limit = services.settings.limits.connections;
  if (++services.connections > limit) {
    --services.connections;
    throw Error::past_limit("number of connections", limit, "max-connections");
  }
}

Connection::Connection(Services& services, std::shared_ptr<Link> link, Admission admission, StandIn terms)
    : services_(services),
      admission_(std::move(admission)),
      caller_(std::make_shared<Caller>(caller_of(terms.caller, admission_))),
      node_link_(link),
      outbox_(link, services.settings.limits.unsent_bytes),
      gate_(services.store.durability(), outbox_),
      link_(std::move(link)),
      asked_(terms.first_question) {}

Connection::~Connection() {
  if (deadline_timer_) services_.threads.timers().cancel(*deadline_timer_);
}

std::size_t Connection::longest_message() const { return services_.settings.limits.message_bytes; }

std::shared_ptr<Link> Connection::link() const {
  if (node_link_) return node_link_;
  const Lock lock(mutex_);
  return link_;
}

void Connection::send(std::string_view message, Flush flush) {
  gate_.is_open() ? outbox_.send(message, flush) : hold({.text = std::string(message), .flush = flush});
}

void Connection::hold(StoreGate::Message message) {
  if (link()) gate_.add(std::move(message), gate_resumer());
}

std::function<void()> Connection::gate_resumer() {
  return [weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self) return;
    if (!self->link()) return self->gate_.discard();
    self->gate_.resume(self->gate_resumer());
    self->drained();
  };
}

std::size_t Connection::unsent() const { return unsent(Lock(mutex_)); }

std::size_t Connection::unsent(const Lock&) const {
  return link_ ? link_->unsent() + outbox_.bytes_in_file() + gate_.bytes() : 0;
}

void Connection::close() { gate_.close(); }

void Connection::drop() {
  if (const auto open = link()) open->drop();
}

std::unique_ptr<DirectRead> Connection::read_directly() {
  const auto open = link();
  return open ? open->read_directly() : nullptr;
}

bool Connection::join_crowd() {
  const auto open = link();
  return open && open->join_crowd();
}

void Connection::end_direct_read() {
  if (const auto open = link()) open->end_direct_read();
}

bool Connection::is_full(const Lock&, std::size_t times) const {
  const Limits& limits = services_.settings.limits;
  return pending_.size() + taken_ >= times * limits.queued_requests ||
         pending_bytes_ >= times * 2 * limits.message_bytes;
}

void Connection::check_room(const Lock& lock) const {
  if (!awaits_answer(lock) || !is_full(lock, 2)) return;
  throw Error::past_limit("number of unanswered requests", services_.settings.limits.queued_requests,
                          "max-queued-requests");
}

bool Connection::wants_input() {
  const Lock lock(mutex_);
  // The answer to a callback must get through even a full queue, so then the excess is refused instead.
  paused_ = (is_full(lock, 1) && !awaits_answer(lock)) || (unsent(lock) > 2 * services_.settings.limits.unsent_bytes);
  return !paused_;
}

void Connection::carry_on(Lock lock) {
  if (!link_) return;
  if (paused_ && (!is_full(lock, 1) || awaits_answer(lock))) {
    paused_ = false;
    link_->resume_reading();
  }
  if (!input_ended_ || !pending_.empty() || taken_ > 0 || std::exchange(finished_, true)) return;
  lock.unlock();
  if (when_finished_) return when_finished_();
  close();
}

void Connection::set_deadlines_by(Clock::time_point time) {
  if (sets_deadlines_at_.load() <= time) return;
  const Lock lock(mutex_);
  if (sets_deadlines_at_.load() <= time) return;
  Timers& timers = services_.threads.timers();
  if (deadline_timer_) timers.cancel(*deadline_timer_);
  sets_deadlines_at_ = time;
  deadline_timer_ = timers.at(time, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->set_deadlines();
  });
}

void Connection::set_deadlines() {
  Lock lock(mutex_);
  sets_deadlines_at_ = Clock::time_point::max();
  std::vector<std::shared_ptr<RequestActivity>> due;
  std::ranges::copy_if(pending_, std::back_inserter(due), &RequestActivity::take_need_of_timer);
  lock.unlock();
  for (const auto& request : due) request->set_deadline();
}

void Connection::retire(RequestActivity& answered) {
  Lock lock(mutex_);
  const auto retired = std::move(*answered.place_in_connection);
  pending_.erase(answered.place_in_connection);
  pending_bytes_ -= answered.request().bytes();
  --services_.unanswered;
  carry_on(std::move(lock));
}

void Connection::count_taken(std::size_t bytes) {
  const Lock lock(mutex_);
  check_room(lock);
  has_had_taken_ = true;
  ++taken_;
  pending_bytes_ += bytes;
  ++services_.unanswered;
}

void Connection::retire_taken(std::size_t bytes) {
  Lock lock(mutex_);
  if (--taken_ == 0) foreign_questions_ = 0;
  pending_bytes_ -= bytes;
  --services_.unanswered;
  carry_on(std::move(lock));
}

void Connection::pass_question(std::string_view message) {
  Lock lock(mutex_);
  ++foreign_questions_;
  carry_on(std::move(lock));
  send_at_once(message);
}

void Connection::end_input() {
  Lock lock(mutex_);
  input_ended_ = true;
  drop_answers(lock);
  carry_on(std::move(lock));
  if (has_had_taken_) services_.cluster->end_input(*this);
}

void Connection::hang_up() {
  Lock lock(mutex_);
  const auto closed = std::move(link_);
  if (!closed) return;
  input_ended_ = true;
  const auto workspace = std::move(workspace_);
  const auto requests = pending_;
  const auto actions = std::move(hang_up_actions_);
  lock.unlock();
  if (!node_link_) outbox_.discard();

  // Latest first, so that none starts because the one before it has gone.
  const Error reason(Fault::cancelled, "the client hung up");
  for (auto next = requests.rbegin(); next != requests.rend(); ++next) {
    const Request& request = (*next)->request();
    if (request.id() && (!request.queue() || request.queue() == workspace)) (*next)->abort(reason);
  }
  lock.lock();
  drop_answers(lock);
  lock.unlock();
  if (!node_link_) gate_.discard();
  drained();
  for (const auto& action : actions) action();
  services_.workspaces.close_made_up_for(*caller_);
  if (!node_link_) --services_.connections;
  announce_disconnect(services_, *caller_, workspace ? workspace->scripts() : nullptr);
  if (workspace) workspace->end_when_idle();
}

void Connection::on_hang_up(std::function<void()> action) {
  {
    const Lock lock(mutex_);
    if (link_) return hang_up_actions_.push_back(std::move(action));
  }
  action();
}

bool Connection::when_drained(std::size_t bytes, std::function<void()> action) {
  const Lock lock(mutex_);
  if (unsent(lock) <= bytes) return false;
  drain_actions_.emplace(bytes, std::move(action));
  return true;
}

void Connection::drained() {
  outbox_.refill();
  Lock lock(mutex_);
  const std::size_t left = unsent(lock);
  if (left <= services_.settings.limits.unsent_bytes) held_back_.clear();
  std::vector<std::function<void()>> due;
  for (auto entry = drain_actions_.lower_bound(left); entry != drain_actions_.end();
       entry = drain_actions_.erase(entry)) {
    due.push_back(std::move(entry->second));
  }
  carry_on(std::move(lock));
  for (const auto& action : due) action();
}

void Connection::wait_for_room() {
  const std::size_t limit = services_.settings.limits.unsent_bytes;
  const std::size_t room = std::min(output_backlog, limit);
  const std::size_t backlog = unsent();
  if (backlog <= room) return;
  const bool holds_up_others = services_.threads.holds_up_others();
  if (holds_up_others && backlog <= limit) return;
  const auto drained = std::make_shared<Signal>();
  if (!when_drained(holds_up_others ? backlog - room : room / 2, [drained] { drained->notify(); })) return;
  if (!drained->wait(holds_up_others ? std::optional(Clock::now() + longest_hold_up) : std::nullopt))
    throw Error::past_limit("output that the client has not read", limit, "max-unsent-bytes");
}

bool Connection::hold_back(WorkspaceQueue& queue) {
  const std::size_t limit = services_.settings.limits.unsent_bytes;
  const Lock lock(mutex_);
  if (unsent(lock) <= limit) return false;
  if (std::ranges::find(held_back_, &queue) == held_back_.end()) {
    held_back_.push_back(&queue);
    drain_actions_.emplace(limit, [held = queue.shared_from_this()] { held->reconsider(); });
  }
  return true;
}

bool Connection::cancel(const Value& id) {
  Lock lock(mutex_);
  std::vector<std::shared_ptr<RequestActivity>> matches;
  std::ranges::copy_if(pending_, std::back_inserter(matches),
                       [&](const auto& open) { return open->request().id() == id; });
  lock.unlock();
  const Error reason(Fault::cancelled, "cancelled by the client");
  const bool was_taken = has_had_taken_ && services_.cluster->cancel(*this, id);
  return std::ranges::count_if(matches, [&](const auto& request) { return request->abort(reason); }) > 0 || was_taken;
}

std::shared_ptr<Connection::Answer> Connection::ask(std::string_view method, std::string_view params,
                                                    std::function<Value(const RpcResponse&)> read) {
  auto answer = std::make_shared<Answer>();
  answer->read = std::move(read);
  Lock lock(mutex_);
  if (input_ended_) {
    answer->arrived = true;
    return answer;
  }
  answer->id = ++asked_;
  answers_.emplace(answer->id, answer);
  const auto open = link_;
  carry_on(std::move(lock));
  open->end_direct_read();
  send(begin_request(answer->id, method).append(params) += '}');
  return answer;
}

void Connection::take_answer(const RpcResponse& response) {
  Lock lock(mutex_);
  const Value& id = response.id;
  if (has_had_taken_ && id.is(Value::Type::integer) && id.as_integer() >= Cluster::first_foreign_question) {
    if (foreign_questions_ > 0) --foreign_questions_;
    lock.unlock();
    return services_.cluster->pass_answer(*this, response);
  }
  const auto found = id.is(Value::Type::integer) ? answers_.extract(id.as_integer()) : decltype(answers_)::node_type();
  // Nobody waits for a late answer, and a response is never answered.
  if (!found) return;
  lock.unlock();
  Answer& answer = *found.mapped();
  try {
    answer.result = answer.read(response);
  } catch (...) {
    answer.failure = std::current_exception();
  }
  answer.arrived = true;
  answer.signal.notify();
}

void Connection::forget(const Answer& answer) {
  const Lock lock(mutex_);
  answers_.erase(answer.id);
}

void Connection::drop_answers(const Lock&) {
  for (const auto& [id, answer] : std::exchange(answers_, {})) {
    answer->arrived = true;
    answer->signal.notify();
  }
}

bool Connection::is_deaf() const {
  const Lock lock(mutex_);
  return input_ended_;
}

}  // namespace koine
