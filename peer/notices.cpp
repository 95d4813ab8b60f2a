#include "peer/notices.h"

#include "kobject/activity_frame.h"
#include "kobject/delivery.h"
#include "kobject/log.h"
#include "peer/link.h"

namespace koine::peer {
namespace {

/// A listener may be waiting for the very thread that waits for it.
constexpr std::chrono::milliseconds patience{100};

/// The notices of the write that this thread makes for a sandbox.
struct Gathered {
  const Notices* of;
  std::vector<Values> notices{};
  std::size_t weight = 0;
};

thread_local Gathered* gathered = nullptr;

}  // namespace

Notices::Ending Notices::listen(Listener listener, FunctionRef<void(Id)> ask) {
  const Id id = new_id();
  if (const Lock lock(mutex_); !closed_) listeners_[id] = std::make_shared<const Listener>(std::move(listener));
  auto ending = [this, link = link_.shared_from_this(), id] {
    Lock lock(mutex_);
    const auto dropped = listeners_.extract(id);
    lock.unlock();
    if (dropped) link->tell(Verb::unlisten, {id});
  };
  try {
    ask(id);
  } catch (...) {
    ending();
    throw;
  }
  return ending;
}

void Notices::deliver(const Values& notice) {
  Lock lock(mutex_);
  const auto found = listeners_.find(notice.at(0).as_integer());
  if (found == listeners_.end()) return;
  const auto listener = found->second;
  lock.unlock();
  (*listener)(notice.at(1).as_list().items);
}

void Notices::catch_up() {
  Lock lock(mutex_);
  for (const auto due = enqueued_; finished_ < due && slow_task_ != finished_ + 1 && worker_ != logical_thread();) {
    const auto before = finished_;
    if (!progressed_.wait_for(lock, patience, [&] { return finished_ != before; })) slow_task_ = finished_ + 1;
  }
}

void Notices::keep(Id id, Ending ending) {
  Lock lock(mutex_);
  const std::size_t limit = link_.limits().listeners;
  const bool is_full = endings_.size() >= limit;
  if (!closed_ && !is_full && endings_.try_emplace(id, ending).second) return;
  lock.unlock();
  ending();
  if (!is_full) return;
  if (!link_.is_guarded()) throw Error::past_limit("number of observers and listeners", limit, "max-handles");
  throw Error(Fault::limit, "a sandbox may have " + std::to_string(limit) + " observers and listeners");
}

void Notices::send(Id id, Values values) {
  const auto party = link_.party();
  if (!party) return;
  Values notice{id, Value::list(std::move(values))};
  if (link_.is_guarded()) return send_to_sandbox(std::move(notice));
  if (link_.side() == Link::Side::guest || link_.acts_for_other_side()) {
    link_.ask(Verb::notice, std::move(notice));
    return;
  }
  if (link_.unsent() > link_.limits().unsent_bytes) return party->fell_behind();
  const Activity* writer = Activity::current();
  notice.push_back(as_value(writer != nullptr ? writer->caller() : nullptr));
  link_.tell(Verb::notice, std::move(notice));
}

void Notices::send_to_sandbox(Values notice) {
  if (gathered == nullptr || gathered->of != this) return tell_sandbox(std::move(notice));
  gathered->weight += weight_of(notice.back());
  gathered->notices.push_back(std::move(notice));
  if (gathered->weight <= link_.limits().unsent_bytes) return;
  for (Values& waiting : std::exchange(gathered->notices, {})) tell_sandbox(std::move(waiting));
}

void Notices::tell_sandbox(Values notice) {
  if (link_.unsent() > link_.limits().unsent_bytes) return link_.refuse("a sandbox does not read its notices");
  // Who wrote is none of its business.
  notice.emplace_back();
  try {
    link_.tell(Verb::notice, std::move(notice));
  } catch (const Error& error) {
    link_.refuse(error.what());
  }
}

void Notices::send_after(FunctionRef<void()> write) {
  Gathered own{.of = this};
  Gathered* const outer = std::exchange(gathered, &own);
  std::optional<Error> failure;
  try {
    write();
  } catch (...) {
    failure = current_error();
  }
  gathered = outer;
  Delivery::run_each(own.notices, [this](const Values& notice) { link_.ask(Verb::notice, notice); });
  if (failure) throw Error(*failure);
}

void Notices::hear(const Message& message) {
  if (message.verb == Verb::unlisten) {
    const Lock lock(mutex_);
    if (auto ended = endings_.extract(message.values.at(0).as_integer())) enqueue(lock, std::move(ended.mapped()));
    return;
  }
  if (link_.side() == Link::Side::owner) Decoder::malformed();
  enqueue(Lock(mutex_), [this, notice = message.values] {
    const auto party = link_.party();
    if (!party) return;
    const auto workspace = party->workspace();
    const ActivityFrame frame(std::make_shared<Activity>(workspace, workspace->root(), caller_in(notice.at(2))));
    deliver(notice);
  });
}

void Notices::close() {
  decltype(listeners_) dropped;
  const Lock lock(mutex_);
  closed_ = true;
  dropped.swap(listeners_);
  for (auto& [id, ending] : endings_) enqueue(lock, std::move(ending));
  endings_.clear();
}

void Notices::enqueue(const Lock&, std::function<void()> task) {
  tasks_.push_back(std::move(task));
  if (enqueued_++ == finished_) link_.threads().run_script([this, link = link_.shared_from_this()] { work(); });
}

void Notices::work() {
  Lock lock(mutex_);
  worker_ = logical_thread();
  for (; !tasks_.empty(); progressed_.notify_all()) {
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    try {
      task();
    } catch (...) {
      log(LogLevel::error, "an observer or listener failed: " + current_error().report());
    }
    task = nullptr;
    lock.lock();
    ++finished_;
  }
  worker_ = nullptr;
}

}  // namespace koine::peer
