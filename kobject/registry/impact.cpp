#include "kobject/registry/impact.h"

#include <algorithm>

#include "kobject/registry/former.h"

namespace koine {
namespace {

using WatchRef = std::shared_ptr<const Watch>;

/// Some twenty times what an item takes to copy and send.
constexpr std::chrono::microseconds rest_per_item{20};
/// How much rest a watch may put off, so that a short burst of edits is still heard one by one.
constexpr std::chrono::milliseconds most_owed_rest{500};

std::int64_t count_items(const InTree& lock, const Slot& slot) {
  if (slot.node == nullptr) return static_cast<std::int64_t>(slot.weight().values);
  std::int64_t count = 1;
  slot.node->skim(lock, [&](const Value&, const Slot& item) { count += count_items(lock, item); });
  return count;
}

/// Finds the watches of one edit, and reads their values on both sides of it.
class Impact {
 public:
  Impact(const InTree& lock, Edit& edit, std::vector<Hit>& hits) : lock_(lock), edit_(edit), hits_(hits) {}

  void apply() {
    trace_lineage();
    for (std::size_t top = 0; top < nodes_.size(); ++top) {
      if (const auto& trie = nodes_[top]->watches(lock_)) find_watches(*trie, top);
    }
    edit_.node->exchange(lock_, edit_);
    for (Hit& hit : wholes_) finish_whole(hit);
    for (const auto& [watch, top] : enclosing_) describe_edit(watch, top);
  }

 private:
  /// Fills `nodes_` from the highest node that is watched down to the edited one, and `keys_` with the steps between.
  void trace_lineage() {
    for (auto node = edit_.node; node; node = node->parent(lock_)) nodes_.push_back(node);
    while (!nodes_.empty() && !nodes_.back()->watches(lock_)) nodes_.pop_back();
    std::ranges::reverse(nodes_);
    for (std::size_t at = 1; at < nodes_.size(); ++at) keys_.push_back(nodes_[at - 1]->key_of(lock_, *nodes_[at]));
  }

  void find_watches(const WatchTrie& start, std::size_t top) {
    const WatchTrie* trie = &start;
    for (std::size_t level = top;; ++level) {
      for (const auto& watch : trie->here()) {
        if (passes_through(*watch, top, level)) add_enclosing(watch, top, level);
      }
      if (level == keys_.size()) break;
      trie = trie->branch(keys_[level]);
      if (trie == nullptr) return;
    }
    const auto add_replaced = [&](const WatchRef& watch) {
      if (passes_through(*watch, top, keys_.size())) start_whole(watch, watch->path);
    };
    if (edit_.node->kind() == Kind::list) {
      const auto first = edit_.key.as_integer();
      const auto incoming = std::ssize(edit_.spare);
      const bool shifts = edit_.count != edit_.spare.size();
      trie->each_between(first,
                         shifts ? static_cast<std::int64_t>(edit_.node->length(lock_)) + incoming : first + incoming,
                         add_replaced);
    } else if (const WatchTrie* branch = trie->branch(edit_.key)) {
      branch->each(add_replaced);
    }
  }

  /// The trie cannot tell a map's key 1 from its key "1".
  [[nodiscard]] bool passes_through(const Watch& watch, std::size_t top, std::size_t level) const {
    for (std::size_t at = top; at < level; ++at) {
      const Value& step = watch.path[at - top];
      if (step != keys_[at] && nodes_[at]->own_key(lock_, step, Access::either) != keys_[at]) return false;
    }
    return true;
  }

  /// The edit lies inside the watched value, which is `nodes_[level]`.
  void add_enclosing(const WatchRef& watch, std::size_t top, std::size_t level) {
    for (std::size_t at = level; watch->watcher->needs().snapshots && at < nodes_.size(); ++at) {
      if (!nodes_[at]->addressable(lock_, at == keys_.size() ? &edit_ : nullptr)) {
        if (!affords(*watch, nodes_[at]->as_slot())) return hits_.push_back({.watch = watch, .skipped = true});
        return start_whole(watch, std::span(keys_).subspan(top, at - top));
      }
    }
    enclosing_.emplace_back(watch, top);
  }

  /// No pointer leads into a tagged map, so each edit copies it whole. Edits of a large one that come in quick
  /// succession would spend all their time on that.
  [[nodiscard]] bool affords(const Watch& watch, const Slot& map) const {
    if (is_small(lock_, map)) return true;
    const auto now = std::chrono::steady_clock::now();
    if (now + most_owed_rest < watch.rested_at) return false;
    watch.rested_at = std::max(watch.rested_at, now) + rest_per_item * count_items(lock_, map);
    return true;
  }

  void start_whole(const WatchRef& watch, std::span<const Value> path) {
    wholes_.push_back({.watch = watch, .keys = Path(path.begin(), path.end()), .old = read(*watch, path)});
  }

  void finish_whole(Hit& hit) {
    hit.now = read(*hit.watch, hit.keys);
    if (!hit.old.slot && !hit.now.slot) return;
    if (!hit.now.slot && edit_.count < edit_.spare.size()) hit.kind = ChangeKind::remove;
    hit.keys = hit.now.slot ? hit.now.keys : hit.old.keys;
    hits_.push_back(std::move(hit));
  }

  [[nodiscard]] Reach read(const Watch& watch, std::span<const Value> path) const {
    Reach found = reach(lock_, *watch.node, path);
    if (found.slot) found.slot = as_needed(watch, *found.slot);
    return found;
  }

  [[nodiscard]] Slot as_needed(const Watch& watch, const Slot& slot) const {
    return watch.watcher->needs().snapshots ? Slot{.value = Reader().copy(lock_, slot)} : slot;
  }

  /// One hit for each item. The edit is applied, so its `spare` is what went out and its `count` what came in.
  void describe_edit(const WatchRef& watch, std::size_t top) {
    const bool is_list = edit_.node->kind() == Kind::list;
    const auto add = [&](ChangeKind kind, std::size_t offset, const Slot* old) {
      Hit hit{
          .watch = watch, .keys = Path(keys_.begin() + static_cast<std::ptrdiff_t>(top), keys_.end()), .kind = kind};
      hit.keys.push_back(is_list ? Value(edit_.key.as_integer() + static_cast<std::int64_t>(offset)) : edit_.key);
      if (old != nullptr) hit.old.slot = as_needed(*watch, *old);
      if (kind != ChangeKind::remove) hit.now.slot = as_needed(*watch, *edit_.node->find(lock_, hit.keys.back()));
      hits_.push_back(std::move(hit));
    };
    if (edit_.count == edit_.spare.size()) {
      for (std::size_t offset = 0; offset < edit_.count; ++offset) add(ChangeKind::set, offset, &edit_.spare[offset]);
      return;
    }
    for (const Slot& old : edit_.spare) add(ChangeKind::remove, 0, &old);
    for (std::size_t offset = 0; offset < edit_.count; ++offset) {
      add(is_list ? ChangeKind::insert : ChangeKind::set, offset, nullptr);
    }
  }

  const InTree& lock_;
  Edit& edit_;
  std::vector<Hit>& hits_;
  std::vector<std::shared_ptr<Node>> nodes_;
  Path keys_;
  /// The watches whose value, or a tagged part of it, is replaced whole.
  std::vector<Hit> wholes_;
  /// The watches that hear the edit item by item, each with the level of its node.
  std::vector<std::pair<WatchRef, std::size_t>> enclosing_;
};

}  // namespace

void apply_watched(const InTree& lock, Edit& edit, std::vector<Hit>& hits) { Impact(lock, edit, hits).apply(); }

}  // namespace koine
