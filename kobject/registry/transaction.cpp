#include "kobject/registry/transaction.h"

#include <algorithm>
#include <ranges>

#include "kobject/delivery.h"
#include "kobject/registry/impact.h"
#include "kobject/registry/ledger.h"

namespace koine {
namespace {

/// The deepest place that holds all of `hits`, which belong to one watch.
Path common_place(const std::vector<Hit>& hits) {
  Path place = hits.front().keys;
  for (const Hit& hit : hits) {
    // Adding or removing changes the list or map that holds the key.
    const bool replaces = hit.old.slot && hit.now.slot;
    const auto end = hit.keys.end() - (replaces || hit.keys.size() == hit.watch->path.size() ? 0 : 1);
    place.erase(std::mismatch(place.begin(), place.end(), hit.keys.begin(), end).first, place.end());
  }
  const Path& watched = hits.front().watch->path;
  return place.size() < watched.size() ? watched : place;
}

}  // namespace

Transaction::~Transaction() {
  if (lock_.owns_lock()) rewind();
}

void Transaction::put(Node& node, const Value& key, Slot slot) {
  const bool present = node.holds(lock_, key);
  if (!present && node.kind() == Kind::list && key != Value(node.length(lock_))) {
    if (!key.is(Value::Type::integer)) throw Error(Fault::invalid, "a list takes an index, not " + to_text(key));
    throw Error(Fault::out_of_range,
                "the index " + to_text(key) + " is outside a list of length " + std::to_string(node.length(lock_)));
  }
  Edit edit{.node = node.share(), .key = formless(key), .count = present ? 1U : 0U};
  edit.spare.push_back(std::move(slot));
  apply(std::move(edit));
}

bool Transaction::erase(Node& node, const Value& key) {
  if (!node.holds(lock_, key)) return false;
  apply({.node = node.share(), .key = formless(key), .count = 1});
  return true;
}

void Transaction::splice(Node& list, std::int64_t start, std::size_t count, std::vector<Slot> slots) {
  if (count != 0 || !slots.empty())
    apply({.node = list.share(), .key = start, .count = count, .spare = std::move(slots)});
}

void Transaction::apply(Edit edit) {
  check(edit);
  make(std::move(edit));
}

void Transaction::check(const Edit& edit) const {
  for (const Slot& slot : edit.spare) {
    if (slot.node != nullptr) check_nesting(lock_, slot, edit.node->depth(lock_) + 1, limits_.nesting);
  }
}

void Transaction::make_unheard(Edit edit) {
  Edit& kept = edits_.emplace_back(std::move(edit));
  kept.node->exchange(lock_, kept);
  recorder_.note(lock_, kept);
}

void Transaction::make(Edit edit) {
  if (tree_.ledger != nullptr) tree_.ledger->describe(lock_, edit, draft_);
  Edit& kept = edits_.emplace_back(std::move(edit));
  if (tree_.watches == 0) {
    kept.node->exchange(lock_, kept);
  } else {
    apply_watched(lock_, kept, hits_);
  }
  recorder_.note(lock_, kept);
}

void Transaction::rewind() {
  for (Edit& edit : std::views::reverse(edits_)) edit.node->exchange(lock_, edit);
  recorder_.rewind();
}

/// The edits can no longer be taken back.
void Transaction::seal() {
  if (draft_.empty()) return;
  tree_.ledger->commit(lock_, *tree_.last_commit + 1, draft_);
  ++*tree_.last_commit;
}

void Transaction::unlock() {
  recorder_.commit(lock_);
  Ledger* const ledger = draft_.empty() ? nullptr : tree_.ledger;
  lock_.unlock();
  if (ledger != nullptr) ledger->pace();
}

void Transaction::check_size() const {
  // A registry that was loaded past its limit can still shrink.
  if (tree_.bytes.load(std::memory_order_relaxed) > std::max(tree_.most_bytes, bytes_before_)) {
    throw Error::past_limit("size of the registry", tree_.most_bytes, "max-registry-bytes");
  }
}

bool Transaction::commit(bool warned) {
  check_size();
  if (hits_.empty()) {
    seal();
    unlock();
    return true;
  }
  std::vector<Audience> audiences = gather_audiences();
  if (!audiences.back().watcher->needs().snapshots) Delivery::check_depth();
  if (edits_.size() > 1) merge(audiences);

  const auto wants_warning = [](const Audience& audience) { return audience.watcher->needs().warning; };
  const bool warns = !warned && std::ranges::any_of(audiences, wants_warning);
  if (!warns) seal();
  std::vector<std::function<void()>> calls;
  for (Audience& audience : audiences) {
    if (!warns) {
      calls.push_back(audience.watcher->note(lock_, std::move(audience.hits)));
    } else if (wants_warning(audience)) {
      calls.emplace_back([&audience] { audience.watcher->warn(audience.hits); });
    }
  }
  if (warns) rewind();
  unlock();
  Delivery::run(calls);
  return !warns;
}

void Transaction::rehearse() {
  check_size();
  std::vector<Audience> audiences = gather_audiences();
  std::erase_if(audiences, [](const Audience& audience) { return !audience.watcher->needs().warning; });
  if (edits_.size() > 1) merge(audiences);
  rewind();
  unlock();
  Delivery::run_each(audiences, [](const Audience& audience) { audience.watcher->warn(audience.hits); });
}

std::vector<Transaction::Telling> Transaction::commit_untold(bool warned) {
  std::vector<Audience> audiences = gather_audiences();
  if (edits_.size() > 1) merge(audiences);
  std::vector<Telling> tellings;
  for (auto& [watcher, hits] : audiences) {
    if (!warned && watcher->needs().warning)
      tellings.push_back({watcher, std::bind_front(&Watcher::warn, watcher, hits), false});
    auto call = watcher->note(lock_, std::move(hits));
    tellings.push_back({watcher, std::move(call), watcher->is_quick(lock_)});
  }
  unlock();
  return tellings;
}

std::vector<Transaction::Audience> Transaction::gather_audiences() {
  std::ranges::stable_sort(hits_, {}, [](const Hit& hit) { return hit.watch->watcher->rank(); });
  std::vector<Audience> audiences;
  for (Hit& hit : hits_) {
    if (audiences.empty() || audiences.back().watcher != hit.watch->watcher)
      audiences.push_back({hit.watch->watcher, {}});
    audiences.back().hits.push_back(std::move(hit));
  }
  return audiences;
}

/// Turns the hits of each script's observer into one, whose old value is a copy of what stood there before.
void Transaction::merge(std::vector<Audience>& audiences) {
  std::vector<Hit*> merged;
  for (auto& [watcher, hits] : audiences) {
    if (watcher->needs().snapshots || hits.size() == 1) continue;
    const auto watch = hits.front().watch;
    std::erase_if(hits, [&](const Hit& hit) { return hit.watch != watch; });
    Hit whole{.watch = watch, .keys = common_place(hits)};
    whole.now = reach(lock_, *watch->node, whole.keys);
    hits = {std::move(whole)};
    merged.push_back(&hits.front());
  }
  if (merged.empty()) return;
  rewind();
  for (Hit* hit : merged) {
    hit->old = reach(lock_, *hit->watch->node, hit->keys);
    if (hit->old.slot) hit->old.slot = copy_lazily(lock_, *hit->old.slot);
    if (hit->old.slot && !hit->now.slot) hit->kind = ChangeKind::remove;
  }
  for (Edit& edit : edits_) {
    edit.node->exchange(lock_, edit);
    recorder_.note(lock_, edit);
  }
}

}  // namespace koine
