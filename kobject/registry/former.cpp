#include "kobject/registry/former.h"

#include <algorithm>
#include <deque>
#include <ranges>

#include "kobject/copier.h"
#include "kobject/registry/watch.h"

namespace koine {
namespace {

constexpr std::int64_t most_small_items = 128;
/// A journal may grow to about the size of the copies that it stands for.
constexpr std::size_t bytes_per_copy = std::size_t{64} << 10U;
constexpr std::size_t bytes_per_item = 128;

bool fits(const InTree& lock, const Slot& slot, std::int64_t& room) {
  if (slot.node == nullptr) return true;
  room -= static_cast<std::int64_t>(slot.node->length(lock));
  if (room >= 0) slot.node->each(lock, [&](const Value&, const Slot& item) { fits(lock, item, room); });
  return room >= 0;
}

Slot copy_of(const InTree& lock, const Slot& slot) {
  std::size_t bytes = 0;
  return clone(lock, slot, bytes);
}

}  // namespace

/// A moment in a journal's life. Guarded by the tree's lock.
struct JournalMark {
  std::uint64_t edits_before;
  std::optional<Slot> copy{};
};

/// The edits in and under one node, since the oldest copy of it that is still to be made. Guarded by the tree's lock.
class Journal {
 public:
  explicit Journal(std::shared_ptr<Node> node) : node_(std::move(node)) { ++node_->tree()->journals; }
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal() { --node_->tree()->journals; }

  [[nodiscard]] Node& node() const { return *node_; }

  std::shared_ptr<JournalMark> mark(const InTree&) {
    auto made = std::make_shared<JournalMark>(trimmed_ + undos_.size());
    if (marks_.size() >= next_sweep_) {
      std::erase_if(marks_, [](const auto& mark) { return mark.expired(); });
      next_sweep_ = 2 * marks_.size();
    }
    marks_.push_back(made);
    return made;
  }

  void add(const InTree&, Undo undo) {
    bytes_ += undo.bytes;
    undos_.push_back(std::make_shared<Undo>(std::move(undo)));
  }

  /// Moves what no mark needs to `dropped`. Where the rest is too much, it makes all the copies instead.
  void trim(const InTree& lock, std::vector<std::shared_ptr<void>>& dropped) {
    for (const auto needed = first_needed(dropped); trimmed_ < needed; ++trimmed_) {
      bytes_ -= undos_.front()->bytes;
      dropped.push_back(std::move(undos_.front()));
      undos_.pop_front();
    }
    if (bytes_ <= marks_.size() * (bytes_per_copy + (bytes_per_item * node_->length(lock)))) return;

    std::vector<std::shared_ptr<JournalMark>> waiting;
    for (const auto& weak : marks_) {
      auto mark = weak.lock();
      if (mark && !mark->copy) waiting.push_back(mark);
      dropped.push_back(std::move(mark));
    }
    make_copies(lock, waiting);
    trim(lock, dropped);
  }

  /// Expects marks that have no copy yet, the oldest first.
  void make_copies(const InTree& lock, std::span<const std::shared_ptr<JournalMark>> marks) const {
    const Slot state = copy_of(lock, node_->as_slot());
    std::size_t applied = undos_.size();
    for (const auto& mark : std::views::reverse(marks)) {
      while (trimmed_ + applied > mark->edits_before) take_back(lock, *state.node, *undos_[--applied]);
      mark->copy = mark == marks.front() ? state : copy_of(lock, state);
    }
  }

  /// What stood at a map's `key`, or null. A list or map that it gives may have been edited since.
  [[nodiscard]] const Slot* find(const InTree& lock, const JournalMark& mark, const Value& key) const {
    for (const auto& undo : undos_ | std::views::drop(mark.edits_before - trimmed_)) {
      if (undo->keys.empty() && undo->edit.key == key)
        return undo->edit.spare.empty() ? nullptr : undo->edit.spare.data();
    }
    return node_->find(lock, key);
  }

 private:
  /// The number of the first edit that a mark still has to take back.
  std::uint64_t first_needed(std::vector<std::shared_ptr<void>>& dropped) {
    for (; !marks_.empty(); marks_.pop_front()) {
      const auto mark = marks_.front().lock();
      dropped.push_back(mark);
      if (mark && !mark->copy) return mark->edits_before;
    }
    return trimmed_ + undos_.size();
  }

  static void take_back(const InTree& lock, Node& top, const Undo& undo) {
    Node* node = &top;
    for (const Value& key : undo.keys) node = node->find(lock, key)->node;
    Edit edit = undo.edit;
    for (Slot& slot : edit.spare) slot = copy_of(lock, slot);
    node->exchange(lock, edit);
  }

  const std::shared_ptr<Node> node_;
  std::deque<std::shared_ptr<Undo>> undos_;
  /// How many edits came before the first of `undos_`.
  std::uint64_t trimmed_ = 0;
  std::size_t bytes_ = 0;
  std::deque<std::weak_ptr<JournalMark>> marks_;
  std::size_t next_sweep_ = 0;
};

namespace {

/// A list or map as it was at a mark. It stands in for the copy.
class Former final : public KObject {
 public:
  Former(const InTree& lock, const std::shared_ptr<Journal>& journal)
      : KObject("koine", journal->node().type_name(), journal->node().traits()),
        tree_(journal->node().tree()),
        journal_(journal),
        mark_(journal->mark(lock)) {}

  std::optional<Value> get(const Value& key, Access access, Pass pass) override {
    if (access == Access::member) return std::nullopt;
    // A map's scalars need no copy.
    const bool is_own_key = !key.is(Value::Type::object) && (access == Access::item || !index_in(key));
    if (InTree lock(tree_->mutex); !mark_->copy && kind() == Kind::map && is_own_key) {
      const Slot* slot = journal_->find(lock, *mark_, key);
      if (slot == nullptr) return std::nullopt;
      const Value value = slot->value;
      lock.unlock();
      if (!value.is(Value::Type::object)) return pass_on(value, pass);
    }
    return copy().get(key, access, pass);
  }

  void set(const Value& key, const Value& value, Access access) override { copy().set(key, value, access); }
  bool remove(const Value& key, Access access) override { return copy().remove(key, access); }
  std::vector<Value> keys() override { return copy().keys(); }
  std::size_t size() override { return copy().size(); }
  Value contents() override { return copy().contents(); }
  std::optional<Value> operate(const Operation& operation) override { return copy().operate(operation); }
  std::string display() override { return copy().display(); }
  Ref iterate() override { return copy().iterate(); }
  Value pass(Pass mode) override { return Copier(mode).copies_plain_data() ? copy().pass(mode) : KObject::pass(mode); }

  std::vector<Value> splice(std::int64_t start, std::int64_t count, std::span<const Value> items) override {
    return copy().splice(start, count, items);
  }
  Value portion(std::int64_t start, std::int64_t count) override { return copy().portion(start, count); }
  bool splice_if(const ListEdit& edit) override { return copy().splice_if(edit); }
  bool edit_if(std::span<const KeyEdit> edits) override { return copy().edit_if(edits); }

 private:
  KObject& copy() {
    std::shared_ptr<Journal> done_with;
    const InTree lock(tree_->mutex);
    if (!mark_->copy) journal_->make_copies(lock, {&mark_, 1});
    done_with = std::move(journal_);
    return *mark_->copy->node;
  }

  const std::shared_ptr<Tree> tree_;
  /// Guarded by the tree's lock, and needed only until the mark has its copy.
  std::shared_ptr<Journal> journal_;
  const std::shared_ptr<JournalMark> mark_;
};

}  // namespace

bool is_small(const InTree& lock, const Slot& slot) {
  std::int64_t room = most_small_items;
  return fits(lock, slot, room);
}

Slot copy_lazily(const InTree& lock, const Slot& slot) {
  if (is_small(lock, slot)) return copy_of(lock, slot);
  auto& trie = slot.node->watches(lock);
  if (!trie) trie = std::make_unique<WatchTrie>();
  auto journal = trie->journal.lock();
  if (!journal) trie->journal = journal = std::make_shared<Journal>(slot.node->share());
  return {.value = std::make_shared<Former>(lock, journal)};
}

void Recorder::note(const InTree& lock, const Edit& edit) {
  if (edit.node->tree()->journals == 0) return;
  for (auto top = edit.node; top; top = top->parent(lock)) {
    const auto& trie = top->watches(lock);
    auto journal = trie ? trie->journal.lock() : nullptr;
    if (!journal) continue;
    Undo undo{.keys = {}, .edit = edit, .bytes = sizeof(Undo) + bytes_per_item};
    undo.edit.node.reset();
    // What came out may still be edited by whoever holds it.
    for (Slot& slot : undo.edit.spare) slot = clone(lock, slot, undo.bytes);
    for (auto node = edit.node; node != top; node = node->parent(lock)) {
      undo.keys.push_back(node->parent(lock)->key_of(lock, *node));
    }
    std::ranges::reverse(undo.keys);
    noted_.emplace_back(std::move(journal), std::move(undo));
  }
}

void Recorder::commit(const InTree& lock) {
  const auto kept = std::span(noted_).subspan(rewound_);
  for (auto& [journal, undo] : kept) journal->add(lock, std::move(undo));
  for (const auto& journal : kept | std::views::keys) journal->trim(lock, dropped_);
}

}  // namespace koine
