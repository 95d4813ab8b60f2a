#include "daemon/live/feeds.h"

#include "daemon/session/services.h"
#include "kobject/log.h"

namespace koine {

Feeds::Feeds(Services& services)
    : services_(services),
      history_(services.settings.limits.history_bytes),
      stored_(services.store, services.instance) {}

Store::Loading Feeds::restoring() {
  const auto before = [this](std::uint64_t commit) {
    for (const Path& path : stored_.recall()) restore(path, commit);
  };
  const auto after = [this](std::uint64_t commit) {
    stored_.begin_run(commit);
    std::vector<std::shared_ptr<Feed>> restored;
    restored.reserve(shared_.size());
    for (const auto& [address, shared] : shared_) restored.push_back(shared.feed);
    for (const auto& feed : restored) {
      feed->end_history();
      if (release(feed)) feed->stop();
    }
  };
  return {.before_history = before, .after_history = after};
}

void Feeds::restore(const Path& path, std::uint64_t commit) {
  auto feed = make(StoredCursors::seal_of(path));
  feed->begin_history(commit);
  try {
    feed->start(services_.commons.registry(), path);
  } catch (const Error& error) {
    log(LogLevel::debug, "cursors of " + path_text(path) + " will not resume: " + error.what());
    return stored_.forget(path);
  }
  share(Lock(mutex_), std::move(feed), Value::list(path));
}

std::shared_ptr<Feed> Feeds::make(std::optional<std::string> seal) {
  return std::make_shared<Feed>(
      Feed::Identity{.number = ++made_, .instance = services_.instance, .seal = std::move(seal)}, history_, stored_,
      [this](const Feed& feed) { retire_if_idle(Lock(mutex_), feed); });
}

std::shared_ptr<Feed> Feeds::share(const Lock&, std::shared_ptr<Feed> feed, const Value& path) {
  shared_.emplace(feed.get(), Shared{.feed = feed, .path = path});
  by_path_.emplace(path, feed.get());
  stored_.keep(path.as_list().items);
  return feed;
}

std::shared_ptr<Feed> Feeds::acquire(const Ref& root, const Path& path) {
  const bool may_share = root == services_.commons.registry();
  const Value key = Value::list(path);
  if (auto known = may_share ? join(Lock(mutex_), key) : nullptr) return known;

  auto made = make(may_share ? StoredCursors::seal_of(path) : std::nullopt);
  made->start(root, path);
  if (!may_share) return made;
  Lock lock(mutex_);
  if (auto earlier = join(lock, key)) {
    lock.unlock();
    made->stop();
    return earlier;
  }
  return share(lock, std::move(made), key);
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
  stored_.keep(path.as_list().items);
  return shared.feed;
}

std::shared_ptr<Feed> Feeds::forget(const Lock&, const Feed& feed) {
  auto entry = shared_.extract(&feed);
  by_path_.erase(entry.mapped().path);
  stored_.forget(entry.mapped().path.as_list().items);
  return std::move(entry.mapped().feed);
}

void Feeds::retire_if_idle(const Lock& lock, const Feed& feed) {
  const auto found = shared_.find(&feed);
  if (found == shared_.end() || found->second.users > 0) return;
  idle_.erase(found->second.place_in_idle);
  services_.threads.plain_workers().run([retired = forget(lock, feed)] { retired->stop(); });
}

}  // namespace koine
