#include "engines/php/live_array.h"

#include <algorithm>

#include "engines/php/convert.h"
#include "kobject/iterator.h"

namespace koine::php {
namespace {

Traits traits_of(HashTable* table) { return {.kind = kind_of(table), .plain = true, .iterable = true}; }

Value value_of_key(const Owned& key) {
  return key.type() == IS_LONG ? Value(Z_LVAL_P(key.get())) : from_string(key.string());
}

std::int64_t length_of(const zval* array) { return zend_hash_num_elements(Z_ARRVAL_P(array)); }

}  // namespace

Kind kind_of(HashTable* table) { return zend_array_is_list(table) ? Kind::list : Kind::map; }

Ref live_array(InPhp&, Owned value) {
  zval* array = value.get();
  ZVAL_DEREF(array);
  HashTable* const now = Z_ARRVAL_P(array);
  return std::make_shared<LiveArray>(Realm::current(), std::move(value), now);
}

LiveArray::LiveArray(Realm* realm, Owned value, HashTable* now)
    : Exported(realm, "array", traits_of(now), std::move(value)) {}

LiveArray::LiveArray(std::shared_ptr<Exported> holder, Value key, HashTable* now)
    : Exported(holder->realm(), "array", traits_of(now)), holder_(std::move(holder)), key_(std::move(key)) {}

zval* LiveArray::array(InPhp& php, bool for_writing) {
  zval* found = holder_ ? holder_->slot_of(php, key_, for_writing) : held();
  if (found != nullptr) ZVAL_DEREF(found);
  if (found == nullptr || Z_TYPE_P(found) != IS_ARRAY) {
    throw Error(Fault::not_found, "the place that held this PHP array holds none now");
  }
  if (for_writing) SEPARATE_ARRAY(found);
  return found;
}

Owned LiveArray::own_value(InPhp& php) { return Owned::share(array(php)); }

void LiveArray::detach(InPhp& php) {
  if (zval* last = holder_->slot_of(php, key_, false)) ZVAL_COPY_DEREF(held(), last);
  holder_ = nullptr;
}

zval* LiveArray::slot_of(InPhp& php, const Value& key, bool for_writing) {
  return find_in(Z_ARRVAL_P(array(php, for_writing)), to_key(key));
}

Owned LiveArray::key_for(InPhp& php, const Value& key, Access access) {
  const bool from_end =
      kind() == Kind::list && access != Access::either && key.is(Value::Type::integer) && key.as_integer() < 0;
  return to_key(from_end ? Value(key.as_integer() + length_of(array(php))) : key);
}

std::optional<Value> LiveArray::get(const Value& key, Access access, Pass pass) {
  if (access == Access::member) return std::nullopt;
  return in_php([&](InPhp& php) -> std::optional<Value> {
    const Owned place = key_for(php, key, access);
    zval* const found = find_in(Z_ARRVAL_P(array(php)), place);
    return found == nullptr ? std::nullopt : std::optional(hand_out(php, value_of_key(place), found, pass));
  });
}

void LiveArray::set(const Value& key, const Value& value, Access access) {
  in_php([&](InPhp& php) {
    const Owned place = key_for(php, key, access);
    if (!place) throw Error(Fault::conversion, "a PHP array's keys are integers and strings, not " + to_text(key));
    const std::int64_t length = length_of(array(php));
    if (kind() == Kind::list && place.type() == IS_LONG &&
        (Z_LVAL_P(place.get()) < 0 || Z_LVAL_P(place.get()) > length)) {
      throw Error(Fault::out_of_range, "the index " + to_text(key) + " is outside a list of " + std::to_string(length));
    }
    const Owned item = to_php(php, value);
    detach_view(php, value_of_key(place));
    HashTable* const table = Z_ARRVAL_P(array(php, true));
    if (zval* slot = find_in(table, place)) {
      // Dropped last, since its destructor may edit this array.
      const Owned old = Owned::adopt(*slot);
      ZVAL_COPY(slot, item.get());
    } else {
      array_set_zval_key(table, place.get(), item.get());
    }
  });
}

bool LiveArray::remove(const Value& key, Access access) {
  return in_php([&](InPhp& php) {
    const Owned place = key_for(php, key, access);
    zval* const found = find_in(Z_ARRVAL_P(array(php)), place);
    if (found == nullptr) return false;
    const Owned old = Owned::share(found);
    if (kind() == Kind::list && place.type() == IS_LONG) return !replace(php, Z_LVAL_P(place.get()), 1, {}).empty();
    detach_view(php, value_of_key(place));
    HashTable* const table = Z_ARRVAL_P(array(php, true));
    return (place.type() == IS_LONG ? zend_hash_index_del(table, Z_LVAL_P(place.get()))
                                    : zend_hash_del(table, place.string())) == SUCCESS;
  });
}

std::vector<Value> LiveArray::keys() {
  return in_php([&](InPhp& php) {
    std::vector<Value> found;
    for_each(Z_ARRVAL_P(array(php)),
             [&](zend_string* name, zend_long index, zval*) { found.push_back(from_key(name, index)); });
    return found;
  });
}

std::size_t LiveArray::size() {
  return in_php([&](InPhp& php) { return length_of(array(php)); });
}

Value LiveArray::contents() {
  return in_php([&](InPhp& php) {
    Value level = kind() == Kind::list ? Value::list() : Value::map();
    const Owned now = own_value(php);
    for_each(now.table(), [&](zend_string* name, zend_long index, zval* slot) {
      Value key = from_key(name, index);
      Value item = hand_out(php, key, slot, Pass::live);
      if (kind() == Kind::list) {
        level.as_list().items.push_back(std::move(item));
      } else {
        level.as_map().entries.emplace_back(std::move(key), std::move(item));
      }
    });
    return level;
  });
}

std::vector<Value> LiveArray::replace(InPhp& php, std::int64_t start, std::int64_t count,
                                      std::span<const Value> items) {
  std::vector<Owned> added;
  for (const Value& item : items) added.push_back(to_php(php, item));
  if (!zend_array_is_list(Z_ARRVAL_P(array(php)))) refuse("be edited as a list, since its keys no longer count up");
  const std::int64_t length = length_of(array(php));
  start = std::clamp<std::int64_t>(start < 0 ? length + start : start, 0, length);
  const std::int64_t end = start + std::clamp<std::int64_t>(count, 0, length - start);

  array(php, true);
  std::vector<Value> removed;
  for (std::int64_t index = start; index < end; ++index) {
    removed.push_back(hand_out(php, index, slot_of(php, index, false), Pass::live));
    detach_view(php, index);
  }
  // Only the items from `start` on are touched, so an edit at the end is cheap.
  HashTable* const table = Z_ARRVAL_P(array(php, true));
  std::vector<Owned> tail;
  for (std::int64_t index = length - 1; index >= start; --index) {
    zval* const slot = zend_hash_index_find(table, index);
    Z_TRY_ADDREF_P(slot);
    tail.push_back(Owned::adopt(*slot));
    zend_hash_index_del(table, index);
  }
  table->nNextFreeElement = start;
  for (std::int64_t index = end; index < length; ++index) added.push_back(std::move(tail[length - 1 - index]));
  for (Owned& item : added) {
    zval value = item.release();
    zend_hash_next_index_insert(table, &value);
  }
  if (end < length) shift_views(end, std::ssize(items) - (end - start));
  return removed;
}

std::vector<Value> LiveArray::splice(std::int64_t start, std::int64_t count, std::span<const Value> items) {
  return in_php([&](InPhp& php) { return replace(php, start, count, items); });
}

Value LiveArray::pass(Pass mode) {
  if (mode == Pass::live) return shared_from_this();
  return in_php([&](InPhp& php) {
    const Owned now = own_value(php);
    const bool is_empty_map = kind() == Kind::map && length_of(now.get()) == 0;
    Value passed = from_php(php, now.get(), mode);
    return is_empty_map && passed.is(Value::Type::list) ? Value::map() : passed;
  });
}

std::string LiveArray::display() { return pass(Pass::display).as_string(); }

Ref LiveArray::iterate() { return kind() == Kind::list ? iterate_items(shared_from_this()) : iterate_values(keys()); }

}  // namespace koine::php
