#include "kobject/registry/watch.h"

#include <atomic>

#include "kobject/activity.h"
#include "kobject/copier.h"

namespace koine {
namespace {

std::uint64_t next_birth() {
  static std::atomic<std::uint64_t> births = 0;
  return ++births;
}

template <class Branches, class Key>
const WatchTrie* find_branch(const Branches& branches, const Key& key) {
  const auto found = branches.find(key);
  return found != branches.end() ? found->second.get() : nullptr;
}

}  // namespace

Watcher::Watcher(Needs needs) : needs_(needs), birth_(next_birth()) {
  const Activity* const maker = Activity::current();
  workspace_ = maker != nullptr ? maker->workspace().get() : nullptr;
}

void start_watch(const InTree& lock, const std::shared_ptr<const Watch>& watch) {
  // The trie is walked by recursion.
  if (watch->path.size() > copy_limits().nesting) {
    throw Error::past_limit("length of the observed path", copy_limits().nesting, "max-nesting");
  }
  auto& trie = watch->node->watches(lock);
  if (!trie) trie = std::make_unique<WatchTrie>();
  trie->add(watch->path, watch);
  ++watch->node->tree()->watches;
  if (watch->watcher->needs().warning) ++watch->node->tree()->warned_watches;
}

void end_watch(const InTree& lock, const std::shared_ptr<const Watch>& watch) {
  auto& trie = watch->node->watches(lock);
  trie->remove(watch->path, watch);
  if (trie->empty()) trie.reset();
  --watch->node->tree()->watches;
  if (watch->watcher->needs().warning) --watch->node->tree()->warned_watches;
}

void WatchTrie::add(std::span<const Value> path, const std::shared_ptr<const Watch>& watch) {
  if (path.empty()) {
    here_.insert(watch);
    return;
  }
  const auto index = index_in(path.front());
  auto& next = index ? indexed_[*index] : named_[path.front()];
  if (!next) next = std::make_unique<WatchTrie>();
  next->add(path.subspan(1), watch);
}

void WatchTrie::remove(std::span<const Value> path, const std::shared_ptr<const Watch>& watch) {
  if (path.empty()) {
    here_.erase(watch);
    return;
  }
  const auto index = index_in(path.front());
  WatchTrie& next = *(index ? indexed_.at(*index) : named_.at(path.front()));
  next.remove(path.subspan(1), watch);
  if (!next.empty()) return;
  if (index) {
    indexed_.erase(*index);
  } else {
    named_.erase(path.front());
  }
}

const WatchTrie* WatchTrie::branch(const Value& key) const {
  const auto index = index_in(key);
  return index ? find_branch(indexed_, *index) : find_branch(named_, key);
}

void WatchTrie::each(const Visitor& visit) const {
  for (const auto& watch : here_) visit(watch);
  for (const auto& [key, next] : named_) next->each(visit);
  for (const auto& [index, next] : indexed_) next->each(visit);
}

void WatchTrie::each_between(std::int64_t first, std::int64_t last, const Visitor& visit) const {
  for (auto at = indexed_.lower_bound(first); at != indexed_.end() && at->first < last; ++at) at->second->each(visit);
}

}  // namespace koine
