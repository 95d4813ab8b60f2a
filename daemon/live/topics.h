#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "daemon/live/notifier.h"
#include "daemon/live/subscription.h"
#include "kobject/events.h"

namespace koine {

/// Clients' subscriptions to events. Those to one name share a listener, so an event is written once for them all.
/// Thread-safe, and never destroyed.
class Topics {
 public:
  /// A client with more than `most_backlog` bytes of events unread is dropped.
  Topics(Events& events, std::size_t most_backlog) : events_(events), most_backlog_(most_backlog) {}

  /// Throws for a name with an empty part.
  std::shared_ptr<Subscription> subscribe(const std::string& name, Notifier notifier);

 private:
  class Member;
  struct Topic;

  void leave(const std::string& name, Member& member);

  Events& events_;
  const std::size_t most_backlog_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Topic>> topics_;
};

}  // namespace koine
