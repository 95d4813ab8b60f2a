// What a link does differently where the other side is a sandbox: what goes there, and how many threads it can tie up.
#include "kobject/activity.h"
#include "peer/distrust.h"
#include "peer/link.h"
#include "peer/made_for_guest.h"
#include "peer/remote_object.h"

namespace koine::peer {
namespace {

constexpr std::size_t most_workers_for_a_sandbox = 32;
constexpr std::size_t most_open_chains = 4096;
constexpr std::size_t most_unattended_asks = 16;

}  // namespace

bool Link::lets_in(const KObject& object) const {
  if (!is_guarded()) return true;
  if (const auto* remote = dynamic_cast<const RemoteObject*>(&object)) return &remote->link() == this;
  const auto* made = dynamic_cast<const MadeForGuest*>(&object);
  const auto workspace = workspace_.lock();
  return made != nullptr && workspace && made->is_for(*workspace);
}

Error Link::reason_from(const Error& given) const { return is_guarded() ? disarmed(given) : given; }

std::shared_ptr<void> Link::permit_asking(const std::shared_ptr<Activity>& activity) {
  if (activity && !is_of_workspace(*activity)) {
    throw Error(Fault::denied, "a sandbox's objects can be used only in its own workspace");
  }
  Intake::before_asking(activity);
  if (activity) return nullptr;

  // No deadline ends this wait, as when a slow client's subscription catches up.
  const auto alarm = threads_->timers().after(stop_times().background, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->refuse("a sandbox does not answer");
  });
  const bool is_too_many = ++unattended_asks_ > most_unattended_asks;
  std::shared_ptr<void> permit(nullptr, [this, alarm](void*) {
    threads_->timers().cancel(alarm);
    --unattended_asks_;
  });
  if (is_too_many) throw Error(Fault::limit, "too many threads wait for this sandbox");
  return permit;
}

void Link::queue_question(Lock& lock, Message question) {
  // Two threads in one chain would take each other's answers.
  if (question.chain % 2 == 0 || open_chains_.contains(question.chain)) Decoder::malformed();
  if (open_chains_.size() == most_open_chains || open_weight_ > copy_limits().result_bytes) {
    lock.unlock();
    return send({.kind = Message::Kind::answer,
                 .chain = question.chain,
                 .error = Error(Fault::limit, "this sandbox has asked too much of the daemon at once")});
  }
  open_chains_.insert(question.chain);
  open_weight_ += question.weight;
  queued_.push_back(std::move(question));
  if (served_by_workers_ == most_workers_for_a_sandbox) return;
  ++served_by_workers_;
  lock.unlock();
  // Its threads come on top of the pool's, which it therefore cannot use up.
  threads_->script_workers().exempt(1);
  threads_->run_script([self = shared_from_this()] {
    self->serve_queued_questions();
    self->threads_->script_workers().exempt(-1);
  });
}

void Link::serve_queued_questions() {
  Lock lock(mutex_);
  while (!queued_.empty()) {
    Message question = std::move(queued_.front());
    queued_.pop_front();
    lock.unlock();
    const auto close_chain = [this, chain = question.chain, weight = question.weight] {
      const Lock lock(mutex_);
      open_chains_.erase(chain);
      open_weight_ -= weight;
    };
    serve(std::move(question), close_chain);
    lock.lock();
  }
  --served_by_workers_;
}

}  // namespace koine::peer
