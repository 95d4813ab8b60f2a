#include "daemon/methods/shortcuts.h"

#include <algorithm>

#include "daemon/session/services.h"
#include "kobject/registry/placement.h"
#include "protocol/decode.h"

namespace koine {
namespace {

/// Empty unless it is all strings and integers, and the request has `others` more parameters that matter.
/// `storage` is needed only for a dotted path.
std::span<const Value> lone_path(const Params& params, std::size_t others, Path& storage) {
  const Value* const json = params.find("path");
  if (json == nullptr || json->is(Value::Type::map)) return {};
  if (params.all().size() != 1 + others + (params.has("timeout_ms") ? 1 : 0)) return {};
  if (json->is(Value::Type::string)) {
    const bool is_one_key = !json->as_string().empty() && std::ranges::count(json->as_string(), '.') == 0;
    return is_one_key ? std::span(json, 1) : std::span<const Value>(storage = parse_path(*json));
  }
  const auto is_key = [](const Value& step) { return step.is(Value::Type::string) || step.is(Value::Type::integer); };
  const std::span<const Value> steps = json->as_list().items;
  return std::ranges::all_of(steps, is_key) ? steps : std::span<const Value>();
}

bool is_watched_from(const InTree& lock, Node& node, std::span<const Value> path) {
  const WatchTrie* trie = node.watches(lock).get();
  for (const Value& step : path) {
    if (trie == nullptr || !trie->here().empty()) break;
    trie = trie->branch(step);
  }
  return trie != nullptr;
}

bool is_quiet_place(const InTree& lock, Node& map, std::span<const Value> path) {
  if (map.kind() != Kind::map || is_watched_from(lock, map, path)) return false;
  const Slot* const next = map.follow(lock, path.front());
  if (next == nullptr) return true;
  if (path.size() == 1) return next->weight().is_little_and_plain();
  return next->node != nullptr && is_quiet_place(lock, *next->node, path.subspan(1));
}

struct LockedTransaction final : Transaction {
  LockedTransaction(Tree& tree, InTree lock) : Transaction(tree, std::move(lock), copy_limits()) {}
};

Node& root_node(const Services& services) { return static_cast<Node&>(*services.commons.tree.root()); }

}  // namespace

std::optional<Value> get_at_once(Services& services, const Params& params) {
  Path storage;
  const auto path = lone_path(params, 0, storage);
  if (path.empty()) return std::nullopt;
  const Node* node = &root_node(services);
  const InTree lock(node->tree()->mutex, std::try_to_lock);
  if (!lock) return std::nullopt;
  const Slot* slot = nullptr;
  for (const Value& step : path) {
    if (node == nullptr) return std::nullopt;
    if (auto packed = &step == &path.back() ? node->unpack_at(lock, step) : std::nullopt) return packed;
    slot = node->follow(lock, step);
    if (slot == nullptr) return std::nullopt;
    node = slot->node;
  }
  // The digits of a big integer take far longer than a copy.
  if (!slot->weight().is_little_and_plain() || slot->value.is(Value::Type::big_integer)) return std::nullopt;
  return Reader().copy(lock, *slot);
}

std::optional<Value> set_at_once(Services& services, const Params& params) {
  Node& root = root_node(services);
  Tree& tree = *root.tree();
  if (tree.sequencer != nullptr) return std::nullopt;
  Path storage;
  const auto path = lone_path(params, 1, storage);
  const Value& json = *params.find("value");
  if (path.empty() || !Weight::of(json).is_little_and_plain()) return std::nullopt;
  InTree lock(tree.mutex, std::try_to_lock);
  if (!lock || tree.precedence != nullptr || tree.ledger != nullptr) return std::nullopt;
  const bool may_hold_tags = json.is(Value::Type::list) || json.is(Value::Type::map);
  const Value decoded = may_hold_tags ? decode_plain(json, Fault::invalid, "this value needs a workspace") : Value();
  const Value& value = may_hold_tags ? decoded : json;
  if (root.overwrite_unheard(lock, path, value)) return Value();
  if (!is_quiet_place(lock, root, path)) return std::nullopt;
  LockedTransaction edits(tree, std::move(lock));
  // Plain data enters no engine, so it may be copied under the lock.
  place(edits, root, path, make_slot(root.tree(), value));
  edits.commit(true);
  return Value();
}

}  // namespace koine
