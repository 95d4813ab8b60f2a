#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "peer/encoding.h"

// One id stands for one thing. Its owner counts how often it has sent the id, and the other side how often it has
// received it. A release names that number, so one that crosses a send lets nothing go.

namespace koine::peer {

using Id = std::uint64_t;

/// What the other process refers to. Thread-safe.
template <class Thing>
class Exports {
 public:
  using Pointer = std::shared_ptr<Thing>;

  /// Throws where it would hold more than `limit`.
  Id add(const Pointer& thing, std::size_t limit) {
    const std::lock_guard lock(mutex_);
    auto known = ids_.find(thing.get());
    if (known == ids_.end()) {
      if (ids_.size() >= limit)
        throw Error(Fault::limit, "another process holds too many of this one's objects: " + std::to_string(limit));
      known = ids_.emplace(thing.get(), ++last_id_).first;
      entries_[last_id_].thing = thing;
    }
    ++entries_[known->second].sends;
    return known->second;
  }

  Pointer at(Id id) const {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(id);
    if (found == entries_.end()) Decoder::malformed();
    return found->second.thing;
  }

  /// Zero where it is not here.
  Id id_of(const Thing& thing) const {
    const std::lock_guard lock(mutex_);
    const auto found = ids_.find(&thing);
    return found == ids_.end() ? 0 : found->second;
  }

  void release(Id id, std::uint64_t sends) {
    Pointer dropped;
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(id);
    if (found == entries_.end()) return;
    if (found->second.sends > sends) return void(found->second.sends -= sends);
    dropped = std::move(found->second.thing);
    ids_.erase(dropped.get());
    entries_.erase(found);
  }

  std::vector<std::pair<Id, Pointer>> all() const {
    std::vector<std::pair<Id, Pointer>> found;
    const std::lock_guard lock(mutex_);
    found.reserve(entries_.size());
    for (const auto& [id, entry] : entries_) found.emplace_back(id, entry.thing);
    return found;
  }

  void clear() {
    decltype(entries_) dropped;
    const std::lock_guard lock(mutex_);
    dropped.swap(entries_);
    ids_.clear();
  }

 private:
  struct Held {
    Pointer thing;
    std::uint64_t sends = 0;
  };

  mutable std::mutex mutex_;
  std::unordered_map<Id, Held> entries_;
  std::unordered_map<const Thing*, Id> ids_;
  Id last_id_ = 0;
};

/// What stands here for things of the other process. Thread-safe.
template <class Proxy>
class Imports {
 public:
  using Pointer = std::shared_ptr<Proxy>;

  /// Counts one receipt. `make` is called where no proxy lives.
  Pointer receive(Id id, const auto& make) {
    const std::lock_guard lock(mutex_);
    Known& known = entries_[id];
    ++known.receipts;
    Pointer proxy = known.proxy.lock();
    if (!proxy) known.proxy = proxy = make();
    known.address = proxy.get();
    return proxy;
  }

  /// Null where none lives.
  Pointer find(Id id) const {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(id);
    return found == entries_.end() ? nullptr : found->second.proxy.lock();
  }

  /// For a proxy's destructor. Gives the receipts to release: none where a new proxy has taken them over.
  std::uint64_t forget(Id id, const Proxy* proxy) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(id);
    if (found == entries_.end() || found->second.address != proxy) return 0;
    return entries_.extract(found).mapped().receipts;
  }

  std::size_t size() const {
    const std::lock_guard lock(mutex_);
    return entries_.size();
  }

 private:
  struct Known {
    std::weak_ptr<Proxy> proxy;
    const Proxy* address = nullptr;
    std::uint64_t receipts = 0;
  };

  mutable std::mutex mutex_;
  std::unordered_map<Id, Known> entries_;
};

}  // namespace koine::peer
