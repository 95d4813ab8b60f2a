#include "store/replica/replica.h"

#include <algorithm>
#include <unordered_map>

#include "kobject/registry/map_node.h"
#include "kobject/registry/placement.h"
#include "store/edits.h"
#include "store/replica/routing.h"

namespace koine {
namespace {

/// Edits that only this replica makes. It flags what they put in common maps, and lets them change nothing common.
class LocalEdits final : public Transaction {
 public:
  LocalEdits(Tree& tree, const CommonNodes& nodes) : Transaction(tree), nodes_(nodes) {}

 private:
  void apply(Edit edit) override {
    if (const Transient* const transient = nodes_.transient_at(lock(), *edit.node)) {
      if (edit.node->kind() == Kind::list || (edit.count != 0 && !edit.node->find(lock(), edit.key)->is_local())) {
        throw Error(Fault::invalid,
                    "data that stays on one node cannot take the place of what the cluster has in common");
      }
      for (Slot& slot : edit.spare) {
        slot.locality = Locality::own;
        if (stored::can_store(edit.key)) mark_local(lock(), slot, transient->under(edit.key), Locality::scaffold);
      }
    }
    Transaction::apply(std::move(edit));
  }

  const CommonNodes& nodes_;
};

Written perform_splice(Transaction& edits, const Write& write) {
  Node& list = *write.node;
  const auto [first, length] = clamp_range(write.start, write.count, list.length(edits.lock()));
  Written written;
  std::vector<Slot> slots = write.slots;
  {
    const ShowingLocal showing(*list.tree());
    for (std::size_t index = first; index < first + length; ++index)
      written.taken.push_back(*list.find(edits.lock(), index));
  }
  for (const auto& [to, from] : write.moves) slots.at(to) = written.taken.at(from - first);
  edits.splice(list, static_cast<std::int64_t>(first), length, std::move(slots));
  written.length = list.length(edits.lock());
  return written;
}

/// In the log a hole is put like any slot, since it must also clear what is hidden from `erase`.
void put_or_erase(Transaction& edits, Node& map, const Value& key, Slot slot) {
  if (slot.locality != Locality::hole || map.tree()->hides_local) return edits.put(map, key, std::move(slot));
  edits.erase(map, key);
}

void perform_edit(Transaction& edits, const Write& write) {
  Node& map = *write.node;
  std::vector<Slot> slots = write.slots;
  for (const auto& [to, from] : write.moves) {
    const ShowingLocal showing(*map.tree());
    if (const Slot* const standing = map.find(edits.lock(), write.path.at(from))) slots.at(to) = *standing;
  }
  for (std::size_t at = 0; at < slots.size(); ++at) put_or_erase(edits, map, write.path.at(at), slots[at]);
}

Written perform(Transaction& edits, const Write& write) {
  Node& node = *write.node;
  if (!write.digest.empty() && write.digest != stored::digest_of_condition(edits.lock(), write))
    return {.happened = false};
  switch (write.verb) {
    case Write::Verb::put:
      place(edits, node, write.path, write.slots.at(0), write.access);
      break;
    case Write::Verb::erase:
      return {.happened = displace(edits, node, write.path, write.access)};
    case Write::Verb::splice:
      return perform_splice(edits, write);
    case Write::Verb::edit:
      perform_edit(edits, write);
      break;
    case Write::Verb::patch:
      apply_steps(edits, node, write.path.size(), write.steps);
      break;
    case Write::Verb::make_map:
      if (node.find(edits.lock(), write.path.at(0)) == nullptr)
        edits.put(node, write.path[0], std::make_shared<MapNode>(node.tree())->as_slot());
      break;
    case Write::Verb::fill:
      stored::fill_empty(edits, node, *write.slots.at(0).node, Transient::nothing());
      break;
  }
  return {};
}

/// Whether it could take the registry past its size.
bool may_overfill(const Tree& tree, const Write& write) {
  const auto weigh = [](const Path& path) {
    return Weight::of(Value::list(path)).bytes() + (path.size() * (node_bytes + value_bytes));
  };
  std::size_t bytes = tree.bytes + weigh(write.path);
  for (const Slot& slot : write.slots) bytes += slot.weight().bytes();
  for (const PatchOp& step : write.steps) {
    if (step.verb == PatchOp::Verb::copy) return true;
    bytes += weigh(step.path) + step.value.weight().bytes();
  }
  return bytes > tree.most_bytes;
}

void match(CommonEdits& edits, Node& live, Node& wanted);

bool is_twin(const Slot& live, const Slot& wanted) {
  return live.node != nullptr && wanted.node != nullptr && live.node->id() == wanted.node->id();
}

void match_map(CommonEdits& edits, Node& live, Node& wanted) {
  const InTree& lock = edits.lock();
  std::vector<Value> staying;
  std::vector<Value> leaving;
  live.each(lock, [&](const Value& key, const Slot&) {
    (wanted.find(lock, key) != nullptr ? staying : leaving).push_back(key);
  });
  for (const Value& key : leaving) edits.erase(live, key);

  auto next = staying.begin();
  wanted.each(lock, [&](const Value& key, const Slot& slot) {
    const Slot* const found = live.find(lock, key);
    const bool is_in_order = next != staying.end() && *next == key;
    next = is_in_order ? next + 1 : staying.end();
    if (found == nullptr) return edits.put(live, key, slot);
    const Slot standing = *found;
    if (!is_in_order) edits.move_to_end(live, key, standing);
    if (is_twin(standing, slot)) return match(edits, *standing.node, *slot.node);
    if (standing.value != slot.value) edits.put(live, key, slot);
  });
}

void match_list(CommonEdits& edits, Node& live, Node& wanted) {
  std::vector<Slot> before;
  std::unordered_map<std::uint64_t, Node*> twins;
  live.each(edits.lock(), [&](const Value&, const Slot& slot) {
    before.push_back(slot);
    if (slot.node != nullptr) twins.emplace(slot.node->id(), slot.node);
  });
  std::vector<Slot> after;
  wanted.each(edits.lock(), [&](const Value&, const Slot& slot) {
    const auto twin = slot.node != nullptr ? twins.find(slot.node->id()) : twins.end();
    if (twin != twins.end()) match(edits, *twin->second, *slot.node);
    after.push_back(twin != twins.end() ? twin->second->as_slot() : slot);
  });
  for (; !before.empty() && !after.empty() && before.back().value == after.back().value; after.pop_back())
    before.pop_back();
  const auto [first_gone, first_come] = std::ranges::mismatch(before, after, {}, &Slot::value, &Slot::value);
  edits.splice(live, first_gone - before.begin(), before.end() - first_gone, {first_come, after.end()});
}

void match(CommonEdits& edits, Node& live, Node& wanted) {
  live.kind() == Kind::map ? match_map(edits, live, wanted) : match_list(edits, live, wanted);
}

}  // namespace

Replica::Replica(Node& root, const Transient& transient, std::size_t history_bytes)
    : root_(root), tree_(*root.tree()), nodes_(root, transient), recent_(history_bytes) {
  tree_.last_commit = 0;
}

Replica::Plan Replica::plan(Write& write) {
  Plan plan;
  bool needs_rehearsal = false;
  write.digest.clear();
  for (bool warned = false; plan.encoded.empty(); warned = true) {
    LocalEdits edits(tree_, nodes_);
    const InTree& lock = edits.lock();
    if (write.condition && !write.condition(lock)) return {.done = Written{.happened = false}};
    Routing routing = route_write(lock, nodes_, write);
    if (routing.is_local) {
      Written written = perform(edits, write);
      if (edits.commit(warned)) return {.done = std::move(written)};
    } else if (routing.scaffold != nullptr) {
      const auto holder = routing.scaffold->parent(lock);
      return {.first = Write{
                  .verb = Write::Verb::make_map, .node = holder, .path = {holder->key_of(lock, *routing.scaffold)}}};
    } else {
      if (write.condition) write.digest = stored::digest_of_condition(lock, write);
      stored::put_write(plan.encoded, lock, write);
      plan.touched = std::move(routing.touched);
      needs_rehearsal = tree_.warned_watches != 0 || may_overfill(tree_, write);
    }
  }
  if (needs_rehearsal) rehearse(write);
  return plan;
}

/// Replicas differ in their sizes and their limits, so only the writer's can refuse a write for that.
void Replica::rehearse(const Write& write) {
  Transaction edits(tree_);
  try {
    perform(edits, write);
  } catch (const Error&) {
    // It may still succeed in its place in the log.
    return;
  }
  edits.rehearse();
}

Replica::Applied Replica::apply_own(const Write& write, std::uint64_t stamp) {
  CommonEdits edits(tree_, nodes_, recent_,
                    {.stamp = stamp, .source = CommonEdits::Source::this_replica, .limits = copy_limits()});
  return nodes_.has(*write.node) ? apply(write, edits) : Applied();
}

Replica::Applied Replica::apply(stored::Decoder& entry, std::uint64_t stamp) {
  stored::ReadWrite read = stored::read_write(entry, root_.tree());
  CommonEdits edits(tree_, nodes_, recent_,
                    {.stamp = stamp,
                     .source = CommonEdits::Source::another,
                     .limits = read.limits,
                     .keeps_objects = read.has_objects});
  Node* const node = nodes_.find(read.node_id);
  if (node == nullptr) return {};
  read.write.node = node->share();
  return apply(read.write, edits);
}

Replica::Applied Replica::apply(const Write& write, CommonEdits& edits) {
  if (!write.moves.empty()) edits.expect_moves();
  Applied applied;
  try {
    applied.written = perform(edits, write);
  } catch (const Error& error) {
    return {.refusal = error};
  }
  applied.tellings = edits.finish();
  return applied;
}

void Replica::save(std::string& out) {
  const InTree lock = root_.lock();
  stored::put_count(out, *tree_.last_commit);
  stored::put_common(out, lock, root_.as_slot(), stored::Ids::included);
}

Replica::Tellings Replica::load(stored::Decoder& snapshot) {
  const std::uint64_t stamp = snapshot.count();
  const Slot wanted = stored::read_common(snapshot, root_.tree(), stored::Ids::included);
  if (!holds_map(wanted)) throw stored::damage("its snapshot holds no map");
  CommonEdits edits(
      tree_, nodes_, recent_,
      {.stamp = stamp, .source = CommonEdits::Source::snapshot, .limits = copy_limits(), .keeps_objects = true});
  match(edits, root_, *wanted.node);
  return edits.finish();
}

std::optional<std::uint64_t> Replica::id_of(const Node& node) const {
  const InTree lock = root_.lock();
  return nodes_.has(node) ? std::optional(node.id()) : std::nullopt;
}

}  // namespace koine
