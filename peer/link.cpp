#include "peer/link.h"

#include <cstdlib>
#include <thread>

#include "host/awaited_activity.h"
#include "kobject/activity_frame.h"
#include "peer/distrust.h"
#include "peer/object_verbs.h"
#include "peer/remote_activity.h"

namespace koine::peer {
namespace {

constexpr std::chrono::milliseconds longest_deferral{2};
/// More than a process has threads to ask with.
constexpr std::size_t most_served_at_once = 16384;

bool was_told(const ActivityFrame* frame) {
  return frame != nullptr && frame->activity()->stopped() && frame->urgency() == Urgency::none;
}

}  // namespace

void Link::connect(int socket, Threads& threads, const Limits& limits, std::shared_ptr<Party> party) {
  threads_ = &threads;
  limits_ = limits;
  workspace_ = party->workspace();
  channel_.emplace(socket, limits.guests_message_bytes.value_or(limits.message_bytes),
                   [this](std::string_view bytes) { receive(bytes); });
  const Lock lock(mutex_);
  if (!has_thread_) start_thread();
  party_ = std::move(party);
  connected_.count_down();
}

void Link::start_thread() {
  std::thread([self = shared_from_this()] {
    // A thread's first allocation maps its arena, for which a request would otherwise wait.
    void* volatile first = std::malloc(1);
    std::free(first);
    self->connected_.wait();
    self->channel_->serve();
    if (const auto party = self->party()) party->hung_up();
  }).detach();
  has_thread_ = true;
}

std::shared_ptr<Party> Link::party() const {
  const Lock lock(mutex_);
  return party_;
}

void Link::end(const Error& reason) {
  // An answer that was sent before the end still counts.
  if (channel_ && !(is_guarded() && channel_->is_closed())) channel_->take_input();
  Lock lock(mutex_);
  if (ended_) return;
  ended_ = reason;
  const auto party = std::move(party_);
  const auto unserved = std::exchange(queued_, {});
  for (const auto& [chain, waiter] : waiters_) wake(lock, *waiter);
  wake(lock, own_thread_);
  lock.unlock();
  if (!channel_) return;
  channel_->close();
  settlements_.fail_all(reason);
  notices_.close();
  codec_.exported_objects.clear();
  codec_.exported_activities.clear();
}

void Link::cut() {
  if (channel_) channel_->close();
}

void Link::check_length(std::size_t bytes) const {
  if (bytes > longest_taken_)
    throw Error::past_limit("size of what leaves a sandbox", longest_taken_, "max-message-bytes");
  if (bytes > limits_.message_bytes) {
    throw Error::past_limit("size of what goes to another process", limits_.message_bytes, "max-result-bytes");
  }
}

void Link::send(const Message& message) {
  if (is_guarded() && unsent() > limits_.unsent_bytes + copy_limits().result_bytes) {
    return refuse("a sandbox does not read what it is sent");
  }
  send_with_deferred(codec_.write(message));
}

void Link::send_with_deferred(std::string_view bytes) {
  const std::lock_guard sending(sending_);
  std::string framed = std::exchange(deferred_, {});
  if (!bytes.empty()) Channel::frame(framed, bytes);
  if (!framed.empty()) channel_->send(std::move(framed));
}

void Link::tell(Verb verb, Values values, std::optional<Error> error) {
  if (channel_ && !channel_->is_closed()) send({.verb = verb, .values = std::move(values), .error = std::move(error)});
}

void Link::tell_soon(Verb verb, Values values) {
  if (!channel_ || channel_->is_closed()) return;
  const std::string bytes = codec_.write({.verb = verb, .values = std::move(values)});
  const std::lock_guard sending(sending_);
  Channel::frame(deferred_, bytes);
  if (std::exchange(flush_is_due_, true)) return;
  threads_->timers().after(longest_deferral, [weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self) return;
    {
      const std::lock_guard sending(self->sending_);
      self->flush_is_due_ = false;
    }
    self->send_with_deferred({});
  });
}

bool Link::is_of_workspace(const Activity& activity) const {
  const auto workspace = activity.workspace();
  return workspace && workspace == workspace_.lock();
}

bool Link::is_own_turn(const Activity* activity) const {
  return side_ == Side::owner && activity != nullptr && activity->pending() && is_of_workspace(*activity) &&
         !threads_->holds_up_others();
}

bool Link::acts_for_other_side() const {
  if (is_own_turn(Activity::current())) return true;
  const Lock lock(mutex_);
  return served_chains_.contains(logical_thread());
}

Link::Waits Link::waits_for(const Activity& activity) const {
  Waits waits;
  const Lock lock(mutex_);
  for (const auto& [chain, innermost] : waiters_) {
    for (const Waiter* waiter = innermost; waiter != nullptr; waiter = waiter->outer) {
      if (waiter->activity != &activity) continue;
      waits.serving = waits.serving || waiter->serving;
      if (!waiter->serving) waits.since = std::min(waits.since.value_or(waiter->since), waiter->since);
    }
  }
  return waits;
}

/// After the message that carries it, so that nothing about it comes first.
void Link::introduce(const std::shared_ptr<Activity>& activity) {
  const Id id = codec_.exported_activities.id_of(*activity);
  if (id == 0) return;
  activity->add_stop_listener(shared_from_this());
  if (activity->stopped()) hear_stop();
  const auto tell_answered = [self = shared_from_this(), id] { self->tell_soon(Verb::answered, {id}); };
  if (auto* awaited = dynamic_cast<AwaitedActivity*>(activity.get())) awaited->before_reply(this, tell_answered);
  if (side_ == Side::owner && !activity->pending()) tell_answered();
}

void Link::hear_stop() {
  const auto party = this->party();
  if (!party) return;
  for (const auto& [id, activity] : codec_.exported_activities.all()) {
    if (!activity->stopped()) continue;
    tell(Verb::stop, {id}, activity->stop_reason());
    party->stop_crossed(activity, true);
  }
}

Value Link::ask(Verb verb, Values values) {
  if (on_own_stack()) check_stack();
  const auto party = this->party();
  if (party) party->before_speaking();
  ActivityFrame* const frame = ActivityFrame::current();
  Message question{.kind = Message::Kind::ask,
                   .verb = verb,
                   .activity = frame != nullptr ? frame->activity() : nullptr,
                   .told = was_told(frame),
                   .keeps_lock = KeptLock::held_here(),
                   .own_turn = party && is_own_turn(Activity::current()) && party->has_turn(*Activity::current()),
                   .values = std::move(values)};
  Waiter waiter{.activity = question.activity.get()};
  const auto permit = party && is_guarded() ? permit_asking(question.activity) : nullptr;

  Lock lock(mutex_);
  if (ended_) throw Error(*ended_);
  if (!party && side_ == Side::owner) throw Error::ended({.reason = "closed"}, "it was never opened");
  if (!party) throw Error(Fault::denied, "a template has no daemon yet: use `shared` and `koine` once a job runs");
  const auto served = served_chains_.find(logical_thread());
  question.chain =
      served != served_chains_.end() ? served->second : 2 * ++chains_begun_ + (side_ == Side::guest ? 1 : 0);
  waiter.outer = std::exchange(waiters_[question.chain], &waiter);
  Message answer = converse(lock, waiter, question);
  if (waiter.outer != nullptr) {
    waiters_[question.chain] = waiter.outer;
  } else {
    waiters_.erase(question.chain);
  }
  lock.unlock();

  if (!question.own_turn || waiter.outer != nullptr) party->after_hearing();
  if (answer.told && frame != nullptr && frame->activity()->stopped()) frame->tell();
  if (is_guarded()) Intake::count(answer);
  if (answer.error) throw Error(*answer.error);
  return std::move(answer.values.at(0));
}

Message Link::converse(Lock& lock, Waiter& waiter, const Message& question) {
  lock.unlock();
  try {
    send(question);
    if (question.activity) introduce(question.activity);
  } catch (...) {
    lock.lock();
    return {.error = current_error()};
  }
  for (lock.lock();;) {
    auto next = await(lock, waiter);
    if (!next) return {.error = ended_};
    if (next->kind == Message::Kind::answer) return std::move(*next);
    lock.unlock();
    const auto began = Clock::now();
    serve(
        std::move(*next),
        [&] {
          const Lock lock(mutex_);
          waiter.serving = false;
          // The other side is not to blame for a long call back, such as a request that ran in between.
          if (const auto now = Clock::now(); now - began > stop_times().grace) waiter.since = now;
        },
        true);
    lock.lock();
  }
}

std::optional<Message> Link::await(Lock& lock, Waiter& waiter) {
  while (!waiter.mail && !ended_) {
    // The link's own thread does not wake where a script has closed the descriptors.
    if (side_ == Side::guest && channel_->is_closed()) {
      const auto party = party_;
      lock.unlock();
      party->hung_up();
      lock.lock();
      continue;
    }
    if (reader_ != nullptr || channel_->is_closed() || !on_own_stack()) {
      waiter.changed.wait(lock);
      continue;
    }
    reader_ = &waiter;
    reader_thread_ = &stack_bounds();
    lock.unlock();
    channel_->await_input();
    lock.lock();
    reader_ = nullptr;
  }
  return std::exchange(waiter.mail, std::nullopt);
}

void Link::wake(const Lock&, Waiter& waiter) const {
  if (reader_ != &waiter) return waiter.changed.notify_one();
  if (reader_thread_ != &stack_bounds()) channel_->ring();
}

void Link::serve_own_turns() {
  Lock lock(mutex_);
  while (auto question = await(lock, own_thread_)) {
    lock.unlock();
    // Free before it answers, or the next request might find it busy.
    serve(std::move(*question), [this] {
      const Lock lock(mutex_);
      own_thread_.serving = false;
    });
    lock.lock();
  }
}

void Link::receive(std::string_view bytes) {
  Message message = codec_.read(bytes);
  if (message.kind == Message::Kind::tell) return hear(message);
  Lock lock(mutex_);
  if (ended_) return;
  const auto found = waiters_.find(message.chain);
  Waiter* waiter = found != waiters_.end() ? found->second : nullptr;
  if (waiter != nullptr ? waiter->mail || waiter->serving : message.kind == Message::Kind::answer) Decoder::malformed();
  if (waiter == nullptr && side_ == Side::guest && message.own_turn && !own_thread_.serving) waiter = &own_thread_;
  if (waiter != nullptr) {
    waiter->serving = message.kind == Message::Kind::ask;
    waiter->mail = std::move(message);
    return wake(lock, *waiter);
  }
  if (is_guarded()) return queue_question(lock, std::move(message));
  if (++served_by_workers_ > most_served_at_once) Decoder::malformed();
  lock.unlock();
  threads_->run_script([self = shared_from_this(), question = std::make_shared<Message>(std::move(message))] {
    self->serve(std::move(*question), [&] {
      const Lock lock(self->mutex_);
      --self->served_by_workers_;
    });
  });
}

void Link::hear(const Message& message) {
  const auto number_at = [&](std::size_t index) { return static_cast<Id>(message.values.at(index).as_integer()); };
  const auto party = this->party();
  if (!party) return;
  switch (message.verb) {
    case Verb::release_object:
      return codec_.exported_objects.release(number_at(0), number_at(1));
    case Verb::release_activity:
      return codec_.exported_activities.release(number_at(0), number_at(1));
    case Verb::stop:
      if (const auto activity = codec_.imported_activities.find(number_at(0))) {
        activity->take_stop(reason_from(message.error.value()));
        party->stop_crossed(activity, false);
      }
      return;
    case Verb::stop_at_home:
      return codec_.exported_activities.at(number_at(0))->stop(reason_from(message.error.value()));
    case Verb::answered:
      if (const auto activity = codec_.imported_activities.find(number_at(0))) activity->conclude();
      return;
    case Verb::settled:
      return settlements_.hear(message);
    case Verb::notice:
    case Verb::unlisten:
      return notices_.hear(message);
    default:
      return party->hear(message);
  }
}

std::shared_ptr<Activity> Link::activity_for(const Message& question) const {
  if (question.activity) return question.activity;
  const auto party = is_guarded() ? this->party() : nullptr;
  const auto workspace = party ? party->workspace() : nullptr;
  return std::make_shared<Activity>(workspace, workspace ? workspace->root() : nullptr);
}

void Link::serve(Message question, FunctionRef<void()> before_answer, bool is_nested) {
  Message answer{.kind = Message::Kind::answer, .chain = question.chain};
  Lock lock(mutex_);
  const bool is_outermost = served_chains_.emplace(logical_thread(), question.chain).second;
  const auto party = party_;
  lock.unlock();
  if (party) party->after_hearing();
  {
    // A call back for the activity that asked goes on in its frame, so that a stop is told to it once.
    std::optional<ActivityFrame> own_frame;
    if (question.activity.get() != Activity::current() || (is_guarded() && !question.activity)) {
      own_frame.emplace(activity_for(question));
    }
    std::optional<Intake> intake;
    if (is_guarded()) intake.emplace(question, is_nested);
    ActivityFrame* const frame = ActivityFrame::current();
    if (frame != nullptr && frame->activity()->stopped()) {
      if (question.told) frame->tell();
      // The interrupts for its stop ended when nothing ran for it here.
      if (Activity& stopped = *frame->activity(); stopped.frames() == 1) stopped.stop(stopped.stop_reason());
    }
    std::optional<DistantKeptLock> kept_lock;
    if (question.keeps_lock) kept_lock.emplace();
    try {
      if (is_guarded()) check_question(question);
      const auto work = [&] { answer.values.push_back(dispatch(question)); };
      is_guarded() && question.verb != Verb::call ? notices_.send_after(work) : work();
    } catch (...) {
      answer.error = current_error();
    }
    answer.told = was_told(frame);
    if (party) party->before_speaking();
  }
  // Their releases then go with the answer.
  question = {};
  lock.lock();
  if (is_outermost) served_chains_.erase(logical_thread());
  lock.unlock();
  before_answer();
  if (channel_->is_closed()) return;
  try {
    send(answer);
  } catch (...) {
    const Error error = current_error();
    send({.kind = Message::Kind::answer, .chain = answer.chain, .error = Error(error.fault(), error.what())});
  }
}

Value Link::dispatch(const Message& question) {
  if (question.own_turn || question.verb == Verb::notice) notices_.catch_up();
  if (question.verb <= Verb::depend) return answer_about_object(*this, question.verb, question.values);
  if (question.verb == Verb::notice) return notices_.deliver(question.values), Value();
  const auto party = this->party();
  if (!party) throw Error(Fault::cancelled, "the link has ended");
  return party->answer(question.verb, question.values);
}

}  // namespace koine::peer
