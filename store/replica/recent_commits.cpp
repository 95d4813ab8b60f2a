#include "store/replica/recent_commits.h"

#include <algorithm>
#include <ranges>

#include "kobject/registry/map_node.h"
#include "kobject/registry/transaction.h"
#include "store/replica/wire.h"

namespace koine {
namespace {

/// Whether one is at or under the other, however the path spells its steps.
bool overlap(const Path& place, const Path& path) {
  const auto same = [](const Value& key, const Value& step) {
    return key == step || (index_in(key) && index_in(key) == index_in(step));
  };
  const auto [in_place, in_path] = std::ranges::mismatch(place, path, same);
  return in_place == place.end() || in_path == path.end();
}

bool is_within(const Path& place, const Path& scope) { return std::ranges::mismatch(place, scope).in2 == scope.end(); }

const Slot* slot_at(const InTree& lock, const Slot& root, std::span<const Value> keys) {
  const Slot* slot = &root;
  for (const Value& key : keys) slot = slot != nullptr && slot->node != nullptr ? slot->node->find(lock, key) : nullptr;
  return slot;
}

/// A copy of one part of the registry, in a tree of its own, on which edits are taken back and made again.
class Replay {
 public:
  Replay(const Path& scope, std::string_view part) {
    std::vector<Slot> inner = slots_in(part);
    for (const Value& key : std::views::reverse(scope)) {
      const auto map = std::make_shared<MapNode>(tree_);
      if (!inner.empty()) map->fill(key, inner.front());
      inner = {map->as_slot()};
    }
    root_ = inner.front();
  }

  [[nodiscard]] const Ref& root() const { return root_.value.as_object(); }

  void change(std::span<const CommonEdit* const> edits, bool backwards) {
    transact(*tree_, [&](Transaction& transaction) {
      for (std::size_t at = 0; at < edits.size(); ++at) {
        const CommonEdit& edit = *edits[backwards ? edits.size() - 1 - at : at];
        std::vector<Slot> slots = slots_in(backwards ? edit.gone : edit.come);
        const auto way = std::span(edit.place).first(edit.place.size() - (edit.index ? 0 : 1));
        Node& node = *slot_at(transaction.lock(), root_, way)->node;
        if (edit.index) {
          transaction.splice(node, *edit.index, slots_in(backwards ? edit.come : edit.gone).size(), std::move(slots));
        } else if (slots.empty()) {
          transaction.erase(node, edit.place.back());
        } else {
          transaction.put(node, edit.place.back(), slots.front());
        }
      }
    });
  }

 private:
  [[nodiscard]] std::vector<Slot> slots_in(std::string_view bytes) const {
    std::vector<Slot> slots;
    for (stored::Decoder in(bytes); !in.is_done();) slots.push_back(stored::read_common(in, tree_));
    return slots;
  }

  const std::shared_ptr<Tree> tree_ = std::make_shared<Tree>();
  Slot root_;
};

}  // namespace

void RecentCommits::add(const InTree&, std::uint64_t stamp, std::vector<CommonEdit> edits) {
  std::size_t bytes = 2 * sizeof(Commit);
  for (const CommonEdit& edit : edits) {
    bytes += sizeof edit + edit.gone.size() + edit.come.size();
    for (const Value& key : edit.place) bytes += sizeof key + Weight::of(key).bytes();
  }
  commits_.push_back(std::make_shared<const Commit>(stamp, std::move(edits), bytes));
  for (bytes_ += bytes; bytes_ > most_bytes_; commits_.pop_front()) {
    floor_ = commits_.front()->stamp;
    bytes_ -= commits_.front()->bytes;
  }
}

void RecentCommits::start_at(const InTree&, std::uint64_t stamp) {
  commits_.clear();
  bytes_ = 0;
  floor_ = stamp;
}

std::optional<std::vector<Revision>> RecentCommits::between(Node& root, const Path& path, std::uint64_t since,
                                                            std::uint64_t last) const {
  InTree lock = root.lock();
  const auto named = std::ranges::find(std::views::reverse(commits_), since, &Commit::stamp);
  if (named == commits_.rend() && since != floor_) return std::nullopt;
  const std::vector later(named.base(), commits_.end());
  const auto final = std::ranges::find(later, last, &Commit::stamp);
  if (since == last) return std::vector<Revision>();
  if (final == later.end()) return std::nullopt;

  // The smallest part that holds the path, and that no edit has replaced or moved.
  std::optional<Path> scope;
  for (const auto& commit : later) {
    for (const CommonEdit& edit : commit->edits) {
      if (!overlap(edit.place, path)) continue;
      const Path part(edit.place.begin(), edit.place.begin() + std::min(std::ssize(edit.place), std::ssize(path)));
      if (!scope || is_within(*scope, part)) scope = part;
      // A map has both 1 and "1".
      if (!is_within(part, *scope)) return std::nullopt;
    }
  }
  if (!scope) return std::vector<Revision>();
  std::string part;
  const Slot whole = root.as_slot();
  if (const Slot* slot = slot_at(lock, whole, *scope); slot != nullptr && !slot->is_local())
    stored::put_common(part, lock, *slot);
  lock.unlock();

  Replay replay(*scope, part);
  const auto change = [&](const Commit& commit, bool backwards) {
    std::vector<const CommonEdit*> edits;
    for (const CommonEdit& edit : commit.edits) {
      if (is_within(edit.place, *scope)) edits.push_back(&edit);
    }
    if (!edits.empty()) replay.change(edits, backwards);
  };
  for (const auto& commit : std::views::reverse(later)) change(*commit, true);
  std::vector<Revision> heard;
  std::uint64_t stamp = 0;
  const auto mirror = Mirror::start(replay.root(), path,
                                    [&](const Revision& revision) { heard.emplace_back(revision).commit = stamp; });
  const std::unique_ptr<Mirror, void (*)(Mirror*)> until_done(mirror.get(), [](Mirror* own) { own->cancel(); });
  for (const auto& commit : std::ranges::subrange(later.begin(), final + 1)) {
    stamp = commit->stamp;
    change(*commit, false);
  }
  if (std::ranges::any_of(heard, &Revision::skipped)) return std::nullopt;
  return heard;
}

}  // namespace koine
