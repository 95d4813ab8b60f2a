#include "store/edits.h"

#include <algorithm>

#include "store/encoding.h"

namespace koine::stored {
namespace {

enum class Verb : std::uint8_t { put = 1, erase = 2, splice = 3 };

/// What a value takes besides its payload, unless it is a very large number.
constexpr std::size_t bytes_per_value = 10;

struct ReadEdit {
  Path path{};
  Verb verb = Verb::put;
  Value key{};
  std::uint64_t start = 0;
  std::uint64_t count = 0;
  std::vector<Slot> slots{};
};

/// Appends the path of `node`, which has `below` more steps to come. Null where the node is not stored.
const Transient* put_path(std::string& out, const InTree& lock, const Node& node, std::size_t below,
                          const Transient& transient) {
  if (node.is_root()) {
    put_count(out, below);
    return &transient;
  }
  const auto parent = node.parent(lock);
  const Transient* const above = parent ? put_path(out, lock, *parent, below + 1, transient) : nullptr;
  if (above == nullptr) return nullptr;
  const Value key = parent->key_of(lock, node);
  const Transient& here = parent->kind() == Kind::map ? above->under(key) : Transient::nothing();
  if (here.is_whole() || !can_store(key)) return nullptr;
  put_value(out, key);
  return &here;
}

/// As when observers are told of an edit made in place, or one function replaces another.
bool keeps_what_is_stored(const InTree& lock, const Edit& edit) {
  if (edit.count != 1 || edit.spare.size() != 1) return false;
  const Slot& old = *edit.node->find(lock, edit.key);
  const Slot& now = edit.spare.front();
  return old.node != nullptr ? old.node == now.node : old.holds_script_object() && now.holds_script_object();
}

bool put_entry(std::string& out, const InTree& lock, const Value& key, const Slot* slot, const Transient& transient) {
  const Transient& inside = transient.under(key);
  if (inside.is_whole() || !can_store(key)) return false;
  out += static_cast<char>(slot != nullptr ? Verb::put : Verb::erase);
  put_value(out, key);
  if (slot != nullptr) put_slot(out, lock, *slot, Kind::map, inside);
  return true;
}

void put_splice(std::string& out, const InTree& lock, const Edit& edit) {
  out += static_cast<char>(Verb::splice);
  put_count(out, edit.key.as_integer());
  put_count(out, edit.count);
  put_count(out, edit.spare.size());
  for (const Slot& slot : edit.spare) put_slot(out, lock, slot, Kind::list, Transient::nothing());
}

ReadEdit read_edit(Decoder& decoder, const std::shared_ptr<Tree>& tree) {
  ReadEdit edit;
  for (std::uint64_t steps = decoder.count(); steps > 0; --steps) edit.path.push_back(decoder.value());
  edit.verb = static_cast<Verb>(decoder.byte());
  if (edit.verb == Verb::splice) {
    edit.start = decoder.count();
    edit.count = decoder.count();
    for (std::uint64_t items = decoder.count(); items > 0; --items) edit.slots.push_back(decoder.slot(tree));
    return edit;
  }
  if (edit.verb != Verb::put && edit.verb != Verb::erase) throw damage("an edit is of no known kind");
  edit.key = decoder.value();
  if (edit.verb == Verb::put) edit.slots.push_back(decoder.slot(tree));
  return edit;
}

void apply_edit(Transaction& edits, Node& root, ReadEdit edit) {
  const auto misfit = [&] { return damage("an edit does not fit what is at '" + path_text(edit.path) + "'"); };
  Node* node = &root;
  for (const Value& step : edit.path) {
    const Slot* next = node->find(edits.lock(), step);
    if (next == nullptr || next->node == nullptr) throw misfit();
    node = next->node;
  }
  if (node->kind() != (edit.verb == Verb::splice ? Kind::list : Kind::map)) throw misfit();
  if (edit.verb == Verb::put) return edits.put(*node, edit.key, std::move(edit.slots.front()));
  if (edit.verb == Verb::erase) {
    if (!edits.erase(*node, edit.key)) throw misfit();
    return;
  }
  const std::size_t length = node->length(edits.lock());
  if (edit.start > length || edit.count > length - edit.start) throw misfit();
  edits.splice(*node, static_cast<std::int64_t>(edit.start), edit.count, std::move(edit.slots));
}

Weight transient_weight(const InTree& lock, const Slot& slot, const Transient& transient) {
  if (transient.is_whole()) return slot.weight();
  Weight weight;
  if (slot.node == nullptr || slot.node->kind() != Kind::map) return weight;
  for (const auto& [step, inside] : transient.branches()) {
    const auto index = index_in(step);
    for (const Slot* next : {slot.node->find(lock, step), index ? slot.node->find(lock, *index) : nullptr}) {
      if (next != nullptr) weight += transient_weight(lock, *next, *inside);
    }
  }
  return weight;
}

void drop_unstored_in(Transaction& edits, Node& node, const Transient& transient) {
  if (node.weight().objects == 0 && transient.is_empty()) return;
  std::vector<Value> keys;
  node.skim(edits.lock(), [&](const Value& key, const Slot& slot) {
    const Transient& inside = node.kind() == Kind::map ? transient.under(key) : Transient::nothing();
    if (inside.is_whole() || slot.holds_script_object()) return keys.push_back(key);
    // What is folded holds no object, so it need be unfolded only on the way to transient data.
    Node* const inner = inside.is_empty() ? slot.node : node.find(edits.lock(), key)->node;
    if (inner != nullptr) drop_unstored_in(edits, *inner, inside);
  });
  for (const Value& key : keys) edits.erase(node, key);
}

bool is_map(const Slot* slot) { return slot != nullptr && slot->node != nullptr && slot->node->kind() == Kind::map; }

void check_empty(const InTree& lock, const Node& map, const Transient& transient, const Path& way) {
  map.each(lock, [&](const Value& key, const Slot& slot) {
    if (slot.is_local() || transient.under(key).is_whole()) return;
    Path path = way;
    path.push_back(key);
    if (is_map(&slot)) return check_empty(lock, *slot.node, transient.under(key), path);
    throw Error(Fault::invalid, "the registry is not empty: it has data at " + path_text(path));
  });
}

/// Maps that are there stay, with the modules' names in them.
void merge_entries(Transaction& edits, Node& map, const Node& data) {
  data.each(edits.lock(), [&](const Value& key, const Slot& slot) {
    const Slot* const standing = map.find(edits.lock(), key);
    is_map(standing) && is_map(&slot) ? merge_entries(edits, *standing->node, *slot.node) : edits.put(map, key, slot);
  });
}

}  // namespace

void put_edit(std::string& out, const InTree& lock, const Edit& edit, const Transient& transient) {
  if (keeps_what_is_stored(lock, edit)) return;
  const std::size_t before = out.size();
  const Transient* const here = put_path(out, lock, *edit.node, 0, transient);
  if (here != nullptr && edit.node->kind() == Kind::list) return put_splice(out, lock, edit);
  const Slot* const slot = edit.spare.empty() ? nullptr : edit.spare.data();
  if (here == nullptr || !put_entry(out, lock, edit.key, slot, *here)) out.resize(before);
}

Snapshot take_snapshot(Node& root, const Transient& transient) {
  Snapshot snapshot;
  std::string& out = snapshot.edits;
  out.reserve(estimate_snapshot(root, transient));
  const InTree lock = root.lock();
  snapshot.commit = root.tree()->last_commit.value_or(0);
  root.skim(lock, [&](const Value& key, const Slot& slot) {
    const std::size_t before = out.size();
    put_count(out, 0);
    if (!put_entry(out, lock, key, &slot, transient)) out.resize(before);
  });
  return snapshot;
}

std::size_t estimate_snapshot(Node& root, const Transient& transient) {
  const InTree lock = root.lock();
  Weight weight = root.weight();
  weight -= transient_weight(lock, root.as_slot(), transient);
  return weight.payload + (weight.values * bytes_per_value);
}

bool holds_transient(const InTree& lock, Node& root, std::span<const Value> path, const Transient& transient) {
  const Transient* here = &transient;
  for (const Value& step : path) here = &here->under(step);
  if (here->is_empty()) return false;
  const auto slot = reach(lock, root, path).slot;
  return slot && transient_weight(lock, *slot, *here).values != 0;
}

void put_commit(std::string& out, std::uint64_t number, std::string_view edits) {
  put_count(out, number);
  put_bytes(out, edits);
}

void each_commit(std::string_view commits, const std::function<void(std::uint64_t, std::string_view)>& visit) {
  for (Decoder decoder(commits); !decoder.is_done();) {
    const std::uint64_t number = decoder.count();
    visit(number, decoder.bytes());
  }
}

void restore_snapshot(Node& root, std::uint64_t commit, std::string_view edits) {
  for (Decoder decoder(edits); !decoder.is_done();) {
    Transaction one(*root.tree());
    apply_edit(one, root, read_edit(decoder, root.tree()));
    one.commit(true);
  }
  const InTree lock = root.lock();
  root.tree()->last_commit = commit;
}

void replay_commit(Node& root, std::uint64_t number, std::string_view edits) {
  Transaction all(*root.tree());
  for (Decoder decoder(edits); !decoder.is_done();) apply_edit(all, root, read_edit(decoder, root.tree()));
  root.tree()->last_commit = number;
  all.commit(true);
}

void each_place(std::string_view edits, const std::function<void(const Path&)>& visit) {
  const auto scratch = std::make_shared<Tree>();
  for (Decoder decoder(edits); !decoder.is_done();) {
    ReadEdit edit = read_edit(decoder, scratch);
    if (edit.verb != Verb::splice) edit.path.push_back(edit.key);
    visit(edit.path);
  }
}

void drop_unstored(Node& root, const Transient& transient) {
  transact(*root.tree(), [&](Transaction& edits) { drop_unstored_in(edits, root, transient); });
}

void fill_empty(Transaction& edits, Node& root, const Node& data, const Transient& transient) {
  check_empty(edits.lock(), root, transient, {});
  merge_entries(edits, root, data);
}

}  // namespace koine::stored
