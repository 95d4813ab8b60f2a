// What a sandbox writes through a view.
#include <algorithm>

#include "daemon/guests/plain_data.h"
#include "daemon/guests/registry_view.h"
#include "peer/encoding.h"

namespace koine {
namespace {

Value plain_items(std::span<const Value> items) { return plain_data(Value::list({items.begin(), items.end()})); }

}  // namespace

RegistryView::Seen RegistryView::writable() {
  const InTree held = lock();
  Seen seen = look(held);
  if (!seen.standing.may_write()) deny(held, "write", *seen.node);
  return seen;
}

std::pair<std::shared_ptr<Node>, Value> RegistryView::writable_at(const Value& key, Access access) {
  const InTree held = lock();
  const Seen seen = look(held);
  if (seen.standing.may_write()) return {seen.node, key};
  // An index from the end could mean another item by the time of the edit.
  Value own = seen.node->own_key(held, key, access);
  if (!seen.standing.under(own).may_write()) deny(held, "write", *seen.node, {&key, 1});
  return {seen.node, std::move(own)};
}

Value RegistryView::as_stored(const Value& given) {
  auto* const view = given.is(Value::Type::object) ? dynamic_cast<RegistryView*>(given.as_object().get()) : nullptr;
  return view != nullptr ? Value(view->look(lock()).node) : plain_data(given);
}

void RegistryView::set(const Value& key, const Value& value, Access access) {
  const auto [node, own] = writable_at(plain_data(key), access);
  // `shared.list += items` ends by storing the list where it stands.
  if (auto* view = value.is(Value::Type::object) ? dynamic_cast<RegistryView*>(value.as_object().get()) : nullptr) {
    const InTree held = lock();
    const Slot* const slot = node->follow(held, own, access);
    if (slot != nullptr && slot->node != nullptr && view->shows(held, *slot->node)) return;
  }
  const Value data = plain_data(value);
  access_->edit(peer::weight_of(data), [&] {
    node->set(own, data, access);
    return Value();
  });
}

bool RegistryView::remove(const Value& key, Access access) {
  const Value step = plain_data(key);
  // Removing an item of a list moves its neighbours.
  const auto [node, own] = kind() == Kind::list ? std::pair(writable().node, step) : writable_at(step, access);
  return access_->edit(0, [&] { return Value(node->remove(own, access)); }).as_boolean();
}

std::vector<Value> RegistryView::splice(std::int64_t start, std::int64_t count, std::span<const Value> items) {
  const Seen seen = writable();
  if (count > 0) readable();
  const Value data = plain_items(items);
  const Value taken = access_->edit(peer::weight_of(data),
                                    [&] { return Value::list(seen.node->splice(start, count, data.as_list().items)); });
  // They have no index any more, and so only the rights that hold for the whole list.
  const Seen anywhere{.node = seen.node, .standing = seen.standing.under(Value())};
  return entering_level(anywhere, taken, 0, Others::are_null).as_list().items;
}

std::size_t RegistryView::insert(std::int64_t start, std::span<const Value> items) {
  const Seen seen = writable();
  const Value data = plain_items(items);
  const auto put_in = [&] { return Value(insert_items(*seen.node, start, data.as_list().items)); };
  return access_->edit(peer::weight_of(data), put_in).as_integer();
}

bool RegistryView::splice_if(const ListEdit& edit) {
  readable();
  const Seen seen = writable();
  std::vector<Value> expected;
  for (const Value& item : edit.expected) expected.push_back(as_stored(item));

  // What only moves goes in as itself, once. All else is copied together, under one limit.
  std::unordered_map<const KObject*, std::size_t> leaving;
  for (std::size_t index = edit.start; index < edit.start + edit.count; ++index) {
    if (expected[index].is(Value::Type::object)) leaving.emplace(edit.expected[index].as_object().get(), index);
  }
  std::vector<Value> fresh(edit.items.begin(), edit.items.end());
  std::vector<std::pair<std::size_t, std::size_t>> moves;
  for (std::size_t index = 0; index < fresh.size(); ++index) {
    if (!fresh[index].is(Value::Type::object)) continue;
    if (const auto moved = leaving.extract(fresh[index].as_object().get())) {
      moves.emplace_back(index, moved.mapped());
      fresh[index] = {};
    }
  }
  const Value data = plain_items(fresh);
  for (const auto& [to, from] : moves) data.as_list().items[to] = expected[from];

  ListEdit checked = edit;
  checked.expected = expected;
  checked.items = data.as_list().items;
  return access_->edit(peer::weight_of(data), [&] { return Value(seen.node->splice_if(checked)); }).as_boolean();
}

bool RegistryView::edit_if(std::span<const KeyEdit> edits) {
  if (kind() != Kind::map) refuse("be edited as a map");
  std::vector<Value> fresh;
  for (const KeyEdit& edit : edits) {
    fresh.push_back(edit.key);
    fresh.push_back(edit.after && edit.after != edit.before ? *edit.after : Value());
  }
  const Value data = plain_items(fresh);

  std::vector<KeyEdit> checked;
  for (auto next = data.as_list().items.begin(); const KeyEdit& edit : edits) {
    KeyEdit& own = checked.emplace_back(KeyEdit{.key = *next++});
    if (edit.before) own.before = as_stored(*edit.before);
    if (edit.after) own.after = edit.after == edit.before ? *own.before : *next;
    ++next;
  }
  InTree held = lock();
  const Seen seen = look(held);
  for (const KeyEdit& edit : checked) {
    const Standing inner = seen.standing.under(edit.key);
    if (!inner.may_read()) deny(held, "read", *seen.node, {&edit.key, 1});
    if (!inner.may_write()) deny(held, "write", *seen.node, {&edit.key, 1});
  }
  held.unlock();
  return access_->edit(peer::weight_of(data), [&] { return Value(seen.node->edit_if(checked)); }).as_boolean();
}

void RegistryView::announce(const std::string& key, bool has_changed) {
  const auto [node, own] = writable_at(key, Access::either);
  if (!has_changed) return;
  access_->edit(0, [&] {
    node->touch(own);
    return Value();
  });
}

void RegistryView::depend(const std::string&, const std::vector<Path>&) {
  throw Error(Fault::denied, "a sandbox cannot make a key of the registry depend on others");
}

}  // namespace koine
