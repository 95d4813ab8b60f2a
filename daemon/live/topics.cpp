#include "daemon/live/topics.h"

#include <vector>

#include "daemon/live/audience.h"
#include "daemon/session/prefetch.h"
#include "kobject/copier.h"

namespace koine {

class Topics::Member final : public Subscription {
 public:
  Member(Topics& topics, std::string name, Notifier notifier)
      : topics_(topics), name_(std::move(name)), notifier_(std::move(notifier)) {}

  void open() override {
    const std::lock_guard lock(mutex_);
    open_ = true;
    for (const auto& notice : std::exchange(held_, {})) send(*notice, Flush::soon);
  }

  void end(Cleanup) override {
    topics_.leave(name_, *this);
    const std::lock_guard lock(mutex_);
    over_ = true;
  }

  void prefetch() const {
    prefetch_objects(*this);
    notifier_.prefetch();
  }

  void take(const std::shared_ptr<const Notice>& notice, Flush flush) {
    const std::lock_guard lock(mutex_);
    if (open_) return send(*notice, flush);
    held_bytes_ += notice->bytes();
    if (held_bytes_ > topics_.most_backlog_) return give_up();
    held_.push_back(notice);
  }

 private:
  void send(const Notice& notice, Flush flush) {
    if (!over_ && !notifier_.send(notice, topics_.most_backlog_, flush)) give_up();
  }

  void give_up() {
    if (std::exchange(over_, true)) return;
    notifier_.drop_client(Error::past_limit("backlog of its events", topics_.most_backlog_, "max-unsent-bytes").what());
  }

  Topics& topics_;
  const std::string name_;
  const Notifier notifier_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<const Notice>> held_;
  std::size_t held_bytes_ = 0;
  bool open_ = false;
  bool over_ = false;
};

struct Topics::Topic {
  void publish(const std::string& name, const Value& payload) {
    const auto notice = std::make_shared<const Notice>(Notice::event(name, expand(payload, Pass::wire)));
    const std::lock_guard lock(mutex);
    tell_audience(members, notice);
  }

  std::function<void()> stop_listening;
  /// Taken after the table's, and before a member's.
  std::mutex mutex;
  Audience<Member> members;
};

std::shared_ptr<Subscription> Topics::subscribe(const std::string& name, Notifier notifier) {
  auto member = std::make_shared<Member>(*this, name, std::move(notifier));
  const std::lock_guard lock(mutex_);
  if (!topics_.contains(name)) {
    const auto made = std::make_shared<Topic>();
    made->stop_listening = events_.listen(name, std::bind_front(&Topic::publish, made));
    topics_.emplace(name, made);
  }
  Topic& topic = *topics_.at(name);
  const std::lock_guard joining(topic.mutex);
  topic.members.insert(member.get());
  return member;
}

void Topics::leave(const std::string& name, Member& member) {
  const std::lock_guard lock(mutex_);
  const auto topic = topics_.at(name);
  const std::lock_guard leaving(topic->mutex);
  topic->members.erase(&member);
  if (!topic->members.empty()) return;
  topic->stop_listening();
  topics_.erase(name);
}

}  // namespace koine
