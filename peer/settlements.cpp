#include "peer/settlements.h"

#include "kobject/log.h"
#include "peer/link.h"

namespace koine::peer {

void Settlements::expect(Done done, FunctionRef<void(Id)> ask) {
  decltype(expected_)::node_type over;
  std::unique_lock lock(mutex_);
  const Id id = ++last_id_;
  Expected& expected = expected_[id] = {.done = std::move(done)};
  lock.unlock();
  try {
    ask(id);
  } catch (...) {
    lock.lock();
    over = expected_.extract(id);
    throw;
  }
  lock.lock();
  expected.is_asking = false;
  if (!expected.outcome) return;
  over = expected_.extract(id);
  lock.unlock();
  over.mapped().done(std::move(*over.mapped().outcome));
}

std::size_t Settlements::expected() {
  const std::lock_guard lock(mutex_);
  return expected_.size();
}

Settlements::Done Settlements::teller(Id id) {
  return [link = link_.shared_from_this(), id](const Outcome& outcome) {
    if (const auto party = link->party()) party->before_speaking();
    try {
      if (const auto* value = std::get_if<Value>(&outcome)) return link->tell(Verb::settled, {id, *value});
      link->tell(Verb::settled, {id}, std::get<Error>(outcome));
    } catch (const Error& error) {
      link->tell(Verb::settled, {id}, error);
    }
  };
}

void Settlements::hear(const Message& message) {
  settle(message.values.at(0).as_integer(), message.error ? Outcome(*message.error) : Outcome(message.values.at(1)));
}

void Settlements::settle(Id id, Outcome outcome) {
  std::unique_lock lock(mutex_);
  const auto found = expected_.find(id);
  if (found == expected_.end() || found->second.outcome) return;
  found->second.outcome = std::move(outcome);
  if (found->second.is_asking) return;
  auto over = std::move(expected_.extract(found).mapped());
  lock.unlock();
  link_.threads().run_script([over = std::move(over)] {
    try {
      over.done(*over.outcome);
    } catch (...) {
      log(LogLevel::warn, "the outcome of another process's promise was lost: " + current_error().report());
    }
  });
}

void Settlements::fail_all(const Error& reason) {
  std::vector<Id> ids;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, expected] : expected_) ids.push_back(id);
  }
  for (const Id id : ids) settle(id, reason);
}

}  // namespace koine::peer
