#include "store/replica/common_edits.h"

#include <algorithm>

#include "kobject/registry/map_node.h"
#include "store/replica/wire.h"

namespace koine {

CommonEdits::CommonEdits(Tree& tree, CommonNodes& nodes, RecentCommits& recent, const Terms& terms)
    : Transaction(tree, InTree(tree.mutex), terms.limits),
      tree_(tree),
      nodes_(nodes),
      recent_(recent),
      terms_(terms),
      salvages_(terms.source != Source::this_replica) {
  tree.hides_local = true;
}

CommonEdits::~CommonEdits() {
  if (lock().owns_lock()) tree_.hides_local = false;
}

void CommonEdits::apply(Edit edit) {
  const bool is_list = edit.node->kind() == Kind::list;
  for (Slot& slot : edit.spare) {
    if (is_list && slot.locality == Locality::hole) slot = {};
  }
  if (terms_.source != Source::snapshot) {
    for (const Slot& slot : edit.spare) {
      if (slot.node == nullptr || slot.is_local()) continue;
      check_nesting(lock(), slot, edit.node->depth(lock()) + 1, limits().nesting);
      name(slot);
    }
    record(edit);
  }
  const ShowingLocal showing(tree_);
  if (is_list) {
    for (const Slot& slot : edit.spare) {
      if (slot.node != nullptr && !slot.is_local()) arrivals_.push_back(slot.node->share());
    }
    make(std::move(edit));
  } else if (edit.spare.empty()) {
    clear_entry(*edit.node, edit.key);
  } else {
    put_entry(*edit.node, edit.key, std::move(edit.spare.front()));
  }
}

void CommonEdits::name(const Slot& slot) {
  if (slot.node == nullptr || nodes_.has(*slot.node)) return;
  while (next_id_ == 0 || nodes_.find(next_id_) != nullptr) ++next_id_;
  slot.node->set_id(next_id_++);
  slot.node->each(lock(), [&](const Value&, const Slot& item) { name(item); });
}

void CommonEdits::record(const Edit& edit) {
  const bool is_list = edit.node->kind() == Kind::list;
  CommonEdit common{.place = {}, .index = is_list ? std::optional(edit.key.as_integer()) : std::nullopt};
  const std::size_t before = changed_bytes_;
  const auto note = [&](std::string& out, const Slot& slot) {
    if (slot.is_local() && !is_list) return;
    changed_bytes_ += slot.weight().payload + slot.weight().values;
    if (changed_bytes_ <= recent_.most_bytes()) stored::put_common(out, lock(), slot.is_local() ? Slot() : slot);
  };
  for (std::int64_t offset = 0; std::cmp_less(offset, edit.count); ++offset) {
    note(common.gone, *edit.node->find(lock(), is_list ? Value(*common.index + offset) : edit.key));
  }
  for (const Slot& slot : edit.spare) note(common.come, slot);
  if (changed_bytes_ == before) return;

  if (!is_list) common.place.push_back(edit.key);
  for (auto node = edit.node; const auto parent = node->parent(lock()); node = parent) {
    common.place.push_back(parent->key_of(lock(), *node));
  }
  std::ranges::reverse(common.place);
  record_.push_back(std::move(common));
}

void CommonEdits::put_entry(Node& map, const Value& key, Slot slot) {
  const Slot* const standing = map.find(lock(), key);
  if (slot.is_local()) {
    if (terms_.source != Source::this_replica) return clear_entry(map, key);
    return exchange_entry(map, key, slot.locality == Locality::hole ? std::nullopt : std::optional(std::move(slot)));
  }
  if (standing != nullptr && standing->locality == Locality::scaffold && holds_map(slot)) {
    // The scaffold becomes that map, so that scripts which hold it lose nothing.
    Node& scaffold = *standing->node;
    scaffold.set_id(slot.node->id());
    arrivals_.push_back(scaffold.share());
    move_to_end(map, key, scaffold.as_slot());
    return slot.node->each(lock(), [&](const Value& inner, const Slot& item) { put_entry(scaffold, inner, item); });
  }
  if (standing != nullptr && standing->is_local()) {
    // To the other replicas it is a new key.
    move_to_end(map, key, *standing);
  } else if (standing != nullptr && salvages_ && holds_map(*standing) && holds_map(slot)) {
    for (auto& [inner, item] : salvage(*standing->node, slot.node)) slot.node->fill(inner, std::move(item));
  }
  if (slot.node != nullptr) arrivals_.push_back(slot.node->share());
  exchange_entry(map, key, std::move(slot));
}

void CommonEdits::clear_entry(Node& map, const Value& key) {
  const Slot* const standing = map.find(lock(), key);
  if (standing == nullptr || standing->is_local()) return;
  exchange_entry(map, key, salvages_ ? remains_of(*standing) : std::nullopt);
}

void CommonEdits::exchange_entry(Node& map, const Value& key, std::optional<Slot> slot) {
  Edit edit{.node = map.share(), .key = key, .count = map.find(lock(), key) != nullptr ? 1U : 0U};
  if (slot) edit.spare.push_back(std::move(*slot));
  if (slot || edit.count != 0) make(std::move(edit));
}

void CommonEdits::move_to_end(Node& map, const Value& key, Slot slot) {
  const ShowingLocal showing(tree_);
  make_unheard({.node = map.share(), .key = key, .count = 1});
  make_unheard({.node = map.share(), .key = key, .spare = {std::move(slot)}});
}

std::vector<std::pair<Value, Slot>> CommonEdits::salvage(const Node& old, Node* fresh) {
  std::vector<std::pair<Value, Slot>> entries;
  if (old.weight().objects == 0 && !nodes_.has_transient()) return entries;
  old.each(lock(), [&](const Value& key, const Slot& slot) {
    const Slot* const taken = fresh != nullptr ? fresh->find(lock(), key) : nullptr;
    const bool stays =
        slot.locality == Locality::kept || (terms_.keeps_objects && fresh != nullptr && slot.holds_script_object());
    if (stays && taken == nullptr) {
      std::size_t bytes = 0;
      entries.emplace_back(key, clone(lock(), slot, bytes)).second.locality = slot.locality;
    } else if (stays || slot.locality == Locality::own || !holds_map(slot)) {
      return;
    } else if (taken == nullptr) {
      if (auto remains = remains_of(slot)) entries.emplace_back(key, std::move(*remains));
    } else if (holds_map(*taken)) {
      for (auto& [inner, item] : salvage(*slot.node, taken->node)) taken->node->fill(inner, std::move(item));
    }
  });
  return entries;
}

std::optional<Slot> CommonEdits::remains_of(const Slot& old) {
  if (!holds_map(old)) return std::nullopt;
  auto entries = salvage(*old.node, nullptr);
  if (entries.empty()) return std::nullopt;
  const auto map = std::make_shared<MapNode>(old.node->tree());
  for (auto& [key, slot] : entries) map->fill(key, std::move(slot));
  return Slot{.value = map, .locality = Locality::scaffold, .node = map.get()};
}

bool CommonEdits::is_attached(const Node& node) const {
  const auto parent = node.parent(lock());
  return parent ? is_attached(*parent) : node.is_root();
}

std::vector<Transaction::Telling> CommonEdits::finish() {
  tree_.hides_local = false;
  for (const Edit& edit : made()) {
    for (const Slot& slot : edit.spare) {
      if (slot.node != nullptr && nodes_.has(*slot.node) && !is_attached(*slot.node)) nodes_.remove(lock(), *slot.node);
    }
  }
  for (const auto& node : arrivals_) {
    if (!nodes_.has(*node) && is_attached(*node)) nodes_.add(lock(), *node);
  }
  if (terms_.source == Source::snapshot || changed_bytes_ > recent_.most_bytes()) {
    tree_.last_commit = terms_.stamp;
    recent_.start_at(lock(), terms_.stamp);
  } else if (changed_bytes_ != 0) {
    tree_.last_commit = terms_.stamp;
    recent_.add(lock(), terms_.stamp, std::move(record_));
  }
  return commit_untold(terms_.source == Source::this_replica);
}

}  // namespace koine
