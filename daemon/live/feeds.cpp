#include "daemon/live/feeds.h"

#include "daemon/session/services.h"

namespace koine {

Feeds::Feeds(Services& services) : services_(services), history_(services.settings.limits.history_bytes) {}

std::shared_ptr<Feed> Feeds::acquire(const Ref& root, const Path& path) {
  const bool may_share = root == services_.commons.registry();
  const Value key = Value::list(path);
  if (auto known = may_share ? join(Lock(mutex_), key) : nullptr) return known;

  auto made = std::make_shared<Feed>(Feed::Identity{.number = ++made_, .instance = services_.instance}, history_,
                                     [this](const Feed& feed) { retire_if_idle(Lock(mutex_), feed); });
  made->start(root, path);
  if (!may_share) return made;
  Lock lock(mutex_);
  if (auto earlier = join(lock, key)) {
    lock.unlock();
    made->stop();
    return earlier;
  }
  shared_.emplace(made.get(), Shared{.feed = made, .path = key});
  by_path_.emplace(key, made.get());
  return made;
}

bool Feeds::release(const std::shared_ptr<Feed>& feed) {
  const Lock lock(mutex_);
  const auto found = shared_.find(feed.get());
  if (found == shared_.end()) return true;
  if (--found->second.users > 0) return false;
  if (feed->hooked()) {
    forget(lock, *feed);
    return true;
  }
  found->second.place_in_idle = idle_.insert(idle_.end(), feed.get());
  // Enough for every client to come back to a path of its own.
  if (idle_.size() > services_.settings.limits.connections) retire_if_idle(lock, *idle_.front());
  return false;
}

std::shared_ptr<Feed> Feeds::join(const Lock&, const Value& path) {
  const auto found = by_path_.find(path);
  if (found == by_path_.end()) return nullptr;
  Shared& shared = shared_.at(found->second);
  if (shared.users++ == 0) idle_.erase(shared.place_in_idle);
  return shared.feed;
}

std::shared_ptr<Feed> Feeds::forget(const Lock&, const Feed& feed) {
  auto entry = shared_.extract(&feed);
  by_path_.erase(entry.mapped().path);
  return std::move(entry.mapped().feed);
}

void Feeds::retire_if_idle(const Lock& lock, const Feed& feed) {
  const auto found = shared_.find(&feed);
  if (found == shared_.end() || found->second.users > 0) return;
  idle_.erase(found->second.place_in_idle);
  services_.threads.plain_workers().run([retired = forget(lock, feed)] { retired->stop(); });
}

}  // namespace koine
