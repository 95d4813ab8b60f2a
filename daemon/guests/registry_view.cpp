// Where a view stands, and what a sandbox reads through it.
#include "daemon/guests/registry_view.h"

#include <algorithm>

#include "daemon/access/permissions.h"
#include "daemon/guests/guest_function.h"
#include "daemon/guests/plain_data.h"
#include "kobject/copier.h"
#include "kobject/iterator.h"
#include "peer/encoding.h"

namespace koine {
namespace {

/// Empty where the node has left the registry.
std::optional<Standing> standing_of(const InTree& lock, const Node& node, const GuestAccess::Terms& terms) {
  const auto parent = node.parent(lock);
  if (!parent) return node.is_root() ? std::optional(Standing(terms.rights)) : std::nullopt;
  const auto above = standing_of(lock, *parent, terms);
  return above && above->leads_on() ? above->under(parent->key_of(lock, node)) : above;
}

Path place_of(const InTree& lock, const Node& node, std::span<const Value> more) {
  const auto parent = node.parent(lock);
  Path path = parent ? place_of(lock, *parent, {}) : Path();
  if (parent) path.push_back(parent->key_of(lock, node));
  path.insert(path.end(), more.begin(), more.end());
  return path;
}

/// A key may be a script's object too.
Value checked_key(const Value& key) {
  check_plain(key, "a sandbox", "in a key");
  return key;
}

}  // namespace

RegistryView::RegistryView(std::shared_ptr<GuestAccess> access, std::shared_ptr<Node> node, const Standing& standing)
    : GuestObject(std::move(access), node->type_name(), node->traits()),
      tree_(node->tree()),
      address_(node.get()),
      node_(std::move(node)),
      standing_(standing) {}

RegistryView::~RegistryView() { access_->views().forget(address_); }

RegistryView::Seen RegistryView::look(const InTree& lock) {
  if (!node_) {
    throw Error(Fault::limit, "this " + type_name() + " has left the registry, and the sandbox held too much of such");
  }
  const auto now = standing_of(lock, *node_, access_->terms());
  if (now) standing_ = *now;
  return {.node = node_, .standing = now ? *now : standing_.detached()};
}

void RegistryView::keep_if_detached_fits(std::size_t& room) {
  std::shared_ptr<Node> dropped;
  decltype(watches_) ended;
  const InTree held = lock();
  if (!node_ || standing_of(held, *node_, access_->terms())) return;
  const std::size_t bytes = node_->weight().bytes();
  const bool fits = bytes <= room;
  room -= std::min(bytes, room);
  if (fits) return;
  for (const auto& watch : watches_) end_watch(held, watch);
  ended.swap(watches_);
  dropped.swap(node_);
}

void RegistryView::deny(const InTree& lock, const char* action, Node& node, std::span<const Value> more) {
  throw Error(Fault::denied, std::string("this sandbox may not ") + action + " '" +
                                 path_text(place_of(lock, node, more)).substr(0, 200) + "'");
}

RegistryView::Seen RegistryView::readable() {
  access_->views().note_growth();
  const InTree held = lock();
  Seen seen = look(held);
  if (!seen.standing.may_read()) deny(held, "read", *seen.node);
  return seen;
}

std::optional<std::pair<Value, const Slot*>> RegistryView::find(const InTree& lock, const Seen& seen, const Value& key,
                                                                Access access) const {
  Value own = seen.node->find(lock, key) != nullptr ? key : seen.node->own_key(lock, key, access);
  // The name of a list's method, which the sandbox's own language supplies.
  if (kind() == Kind::list && !own.is(Value::Type::integer)) return std::nullopt;
  const Standing inner = seen.standing.under(own);
  const Slot* const slot = seen.node->find(lock, own);
  const bool is_way = slot == nullptr || slot->node != nullptr;
  const bool may_know = inner.may_read() || (inner.may_call() && (is_way || slot->holds_script_object())) ||
                        (inner.leads_on() && is_way) || (inner.may_write() && slot != nullptr && is_way);
  if (!may_know) deny(lock, "read", *seen.node, {&key, 1});
  return slot != nullptr ? std::optional(std::pair(std::move(own), slot)) : std::nullopt;
}

Value RegistryView::entering(const InTree& lock, const Seen& seen, const Value& key, const Value& stored,
                             Others others) {
  if (!stored.is(Value::Type::object)) return stored;
  const Standing inner = seen.standing.under(key);
  KObject& object = *stored.as_object();
  // What `koine.ref` stored stands elsewhere.
  if (auto* node = stored.is_pinned() ? nullptr : dynamic_cast<Node*>(&object)) {
    return access_->views().of(lock, *node, inner);
  }
  if (others == Others::are_null) return {};
  if (!inner.may_call() || (object.kind() != Kind::function && !object.traits().callable)) {
    throw Error(Fault::denied, "this sandbox may neither have nor call the " + std::string(object.language()) + " " +
                                   object.type_name() + " at '" + path_text(place_of(lock, *seen.node, {&key, 1})) +
                                   "'");
  }
  const Ref holder = access_->views().of(lock, *seen.node, seen.standing);
  return make_guest_function(access_, std::static_pointer_cast<RegistryView>(holder), key);
}

Value RegistryView::entering_level(const Seen& seen, const Value& level, std::size_t first, Others others) {
  const InTree held = lock();
  if (level.is(Value::Type::list)) {
    std::vector<Value> items;
    for (const Value& item : level.as_list().items) items.push_back(entering(held, seen, first++, item, others));
    return Value::list(std::move(items));
  }
  std::vector<Entry> entries;
  for (const auto& [key, item] : level.as_map().entries) {
    entries.emplace_back(checked_key(key), entering(held, seen, key, item, others));
  }
  return Value::map(std::move(entries));
}

Value RegistryView::copy(const InTree& lock, const Seen& seen) {
  Value whole = seen.node->kind() == Kind::list ? Value::list() : Value::map();
  seen.node->each(lock, [&](const Value& key, const Slot& slot) {
    Value item = slot.node != nullptr ? copy(lock, {.node = slot.node->share(), .standing = seen.standing.under(key)})
                                      : entering(lock, seen, key, slot.value, Others::are_refused);
    if (whole.is(Value::Type::list)) return whole.as_list().items.push_back(std::move(item));
    whole.as_map().entries.emplace_back(checked_key(key), std::move(item));
  });
  return whole;
}

std::optional<Value> RegistryView::get(const Value& key, Access access, Pass pass) {
  if (access == Access::member) return std::nullopt;
  const Value step = plain_data(key);
  access_->views().note_growth();
  InTree held = lock();
  const Seen seen = look(held);
  const auto found = find(held, seen, step, access);
  if (!found) return std::nullopt;
  const Value value = entering(held, seen, found->first, found->second->value, Others::are_refused);
  held.unlock();
  return pass_on(value, pass);
}

bool RegistryView::has(const Value& key, Access access) {
  if (access == Access::member) return false;
  const Value step = plain_data(key);
  const InTree held = lock();
  return find(held, look(held), step, access).has_value();
}

std::pair<Slot, Ref> RegistryView::callee(const Value& key) {
  InTree held = lock();
  const Seen seen = look(held);
  if (!standing_of(held, *seen.node, access_->terms())) {
    throw Error(Fault::denied, "this function has left the registry, so a sandbox may not call it");
  }
  if (!seen.standing.under(key).may_call()) deny(held, "call", *seen.node, {&key, 1});
  const Path place = place_of(held, *seen.node, {&key, 1});
  const Slot* const found = seen.node->find(held, key);
  if (found == nullptr || !found->holds_script_object()) {
    throw Error(Fault::not_found, "there is no function at " + path_text(place));
  }
  std::pair<Slot, Ref> callee(*found, seen.node);
  held.unlock();
  check_not_hook(place, access_->terms().is_module);
  return callee;
}

std::vector<Value> RegistryView::keys() {
  std::vector<Value> keys = readable().node->keys();
  std::ranges::for_each(keys, checked_key);
  return keys;
}

std::size_t RegistryView::size() { return readable().node->size(); }

Value RegistryView::contents() {
  const Seen seen = readable();
  return entering_level(seen, seen.node->contents(), 0, Others::are_refused);
}

Value RegistryView::portion(std::int64_t start, std::int64_t count) {
  const Seen seen = readable();
  const std::size_t first = clamp_range(start, count, seen.node->size()).first;
  return entering_level(seen, seen.node->portion(start, count), first, Others::are_refused);
}

Value RegistryView::pass(Pass mode) {
  if (!Copier(mode).copies_plain_data()) return KObject::pass(mode);
  const InTree held = lock();
  const Seen seen = look(held);
  if (!seen.standing.may_read()) deny(held, "read", *seen.node);
  return copy(held, seen);
}

std::optional<Value> RegistryView::operate(const Operation& operation) {
  const Value& operand = operation.operand;
  switch (operation.what) {
    case Operator::contains:
      if (kind() == Kind::map) return has(operand, Access::item);
      [[fallthrough]];
    case Operator::equal:
    case Operator::not_equal:
      // No instance of the sandbox's is in the registry.
      if (operand.is(Value::Type::object) && !operand.as_object()->traits().plain) {
        return operation.what == Operator::not_equal;
      }
      [[fallthrough]];
    case Operator::length:
    case Operator::truth:
    case Operator::to_text: {
      const Value plain = plain_data(operand);
      return readable().node->operate({.what = operation.what, .operand = plain});
    }
    default:
      return std::nullopt;
  }
}

std::string RegistryView::display() { return readable().node->display(); }

Ref RegistryView::iterate() {
  if (kind() == Kind::list) return iterate_items(shared_from_this());
  const Value all = Value::list(keys());
  const auto kept = std::make_shared<std::pair<Ref, std::shared_ptr<void>>>(iterate_values(all.as_list().items),
                                                                            access_->reserve(peer::weight_of(all)));
  return {kept, kept->first.get()};
}

}  // namespace koine
