#include "daemon/session/store_gate.h"

namespace koine {

void StoreGate::add(Message message, const std::function<void()>& again) {
  Lock lock(mutex_);
  bytes_ += message.text.size();
  if (message.instead) ++replies_;
  held_.push_back({.mark = durability_.mark(), .message = std::move(message)});
  pass_on(std::move(lock), again);
}

void StoreGate::resume(const std::function<void()>& again) {
  Lock lock(mutex_);
  awaits_news_ = false;
  pass_on(std::move(lock), again);
}

void StoreGate::pass_on(Lock lock, const std::function<void()>& again) {
  // It asks before it looks, so that no news falls in between.
  if (!held_.empty() && !durability_.has_stored(held_.back().mark) && !std::exchange(awaits_news_, true)) {
    durability_.at_next_news(again);
  }
  // One that is read first can only be older than the progress which it is weighed against.
  const auto failure = replies_ > 0 ? durability_.failure() : std::nullopt;
  pass_stored(lock);
  const auto withdrawn = failure ? fail_replies(lock, *failure) : std::vector<std::function<void()>>();
  close_if_done(lock);
  lock.unlock();
  for (const auto& action : withdrawn) action();
}

void StoreGate::pass_stored(const Lock&) {
  const auto is_first_due = [&] { return !held_.empty() && durability_.has_stored(held_.front().mark); };
  // Several are written to the socket together, and not by the store's thread.
  for (bool are_several = false; is_first_due();) {
    const Message message = std::move(held_.front().message);
    held_.pop_front();
    are_several = are_several || is_first_due();
    outbox_.send(message.text, are_several ? Flush::soon : message.flush);
    if (message.instead) --replies_;
    bytes_ -= message.text.size();
  }
}

std::vector<std::function<void()>> StoreGate::fail_replies(const Lock&, const Error& failure) {
  std::vector<std::function<void()>> withdrawn;
  std::erase_if(held_, [&](const Held& held) {
    const Message& message = held.message;
    if (!message.instead) return false;
    outbox_.send(message.instead(failure), Flush::now);
    if (message.withdrawn) withdrawn.push_back(message.withdrawn);
    --replies_;
    bytes_ -= message.text.size();
    return true;
  });
  return withdrawn;
}

void StoreGate::close() {
  const Lock lock(mutex_);
  closing_ = true;
  close_if_done(lock);
}

void StoreGate::close_if_done(const Lock&) {
  if (!closing_ || (!held_.empty() && (replies_ > 0 || !durability_.failure()))) return;
  closing_ = false;
  outbox_.close();
}

void StoreGate::discard() {
  // What they refer to is let go with no lock held.
  std::list<Held> dropped;
  const Lock lock(mutex_);
  dropped.swap(held_);
  bytes_ = 0;
  replies_ = 0;
}

}  // namespace koine
