#include "engines/php/live_array.h"

#include <algorithm>
#include <cstring>

#include "engines/php/convert.h"
#include "kobject/iterator.h"

namespace koine::php {
namespace {

Traits traits_of(HashTable* table) { return {.kind = kind_of(table), .plain = true, .iterable = true}; }

Value value_of_key(const Owned& key) {
  return key.type() == IS_LONG ? Value(Z_LVAL_P(key.get())) : from_string(key.string());
}

std::int64_t length_of(const zval* array) { return zend_hash_num_elements(Z_ARRVAL_P(array)); }

/// Where the entry of that rank lies among the slots, some of which may be holes. It counts from the nearer end.
std::uint32_t slot_of_rank(const HashTable* table, std::size_t rank) {
  if (HT_IS_WITHOUT_HOLES(table)) return rank;
  const auto is_used = [table](std::uint32_t at) { return !Z_ISUNDEF_P(ZEND_HASH_ELEMENT(table, at)); };
  std::uint32_t at = 0;
  if (rank <= table->nNumOfElements / 2) {
    for (; rank > 0; ++at) rank -= is_used(at) ? 1 : 0;
  } else {
    for (at = table->nNumUsed; rank < table->nNumOfElements;) rank += is_used(--at) ? 1 : 0;
  }
  return at;
}

/// Puts `added` in the place of `count` items of a list that nothing shares, and gives those.
std::vector<Owned> exchange_items(zval* list, std::size_t start, std::size_t count, std::vector<Owned> added) {
  if (!HT_IS_PACKED(Z_ARRVAL_P(list)) || !HT_IS_WITHOUT_HOLES(Z_ARRVAL_P(list))) {
    const Owned loose = Owned::adopt(*list);
    ZVAL_ARR(list, zend_array_to_list(loose.table()));
  }
  HashTable* const table = Z_ARRVAL_P(list);
  const std::size_t after = table->nNumUsed - start - count;
  const std::size_t length = start + added.size() + after;
  zend_hash_extend(table, length, true);
  zval* const first = table->arPacked + start;
  std::vector<Owned> removed;
  for (const zval& item : std::span(first, count)) removed.push_back(Owned::adopt(item));
  std::memmove(first + added.size(), first + count, after * sizeof(zval));
  for (zval* slot = first; Owned& item : added) item.move_to(slot++);
  table->nNumUsed = table->nNumOfElements = length;
  table->nNextFreeElement = static_cast<zend_long>(length);
  table->nInternalPointer = 0;
  return removed;
}

}  // namespace

Ref live_array(InPhp&, Owned value) {
  zval* array = value.get();
  ZVAL_DEREF(array);
  HashTable* const now = Z_ARRVAL_P(array);
  return std::make_shared<LiveArray>(TopLevel::current(), std::move(value), now);
}

LiveArray::LiveArray(TopLevel* top_level, Owned value, HashTable* now)
    : Exported(top_level, "array", traits_of(now), std::move(value)) {}

LiveArray::LiveArray(std::shared_ptr<Exported> holder, Value key, HashTable* now)
    : Exported(holder->top_level(), "array", traits_of(now)), holder_(std::move(holder)), key_(std::move(key)) {}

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

Owned LiveArray::key_to_write(InPhp& php, const Value& key, Access access) {
  Owned place = key_for(php, key, access);
  if (!place) throw Error(Fault::conversion, "a PHP array's keys are integers and strings, not " + to_text(key));
  const std::int64_t length = length_of(array(php));
  if (kind() == Kind::list && place.type() == IS_LONG &&
      (Z_LVAL_P(place.get()) < 0 || Z_LVAL_P(place.get()) > length)) {
    throw Error(Fault::out_of_range, "the index " + to_text(key) + " is outside a list of " + std::to_string(length));
  }
  return place;
}

Owned LiveArray::store(InPhp& php, const Owned& place, const Owned& item) {
  detach_view(php, value_of_key(place));
  HashTable* const table = Z_ARRVAL_P(array(php, true));
  zval* const slot = find_in(table, place);
  Owned old = slot == nullptr ? Owned() : Owned::share(slot);
  if (item && slot != nullptr) {
    zval_ptr_dtor(slot);
    ZVAL_COPY(slot, item.get());
  } else if (item) {
    array_set_zval_key(table, place.get(), item.get());
  } else if (slot != nullptr && place.type() == IS_LONG) {
    zend_hash_index_del(table, Z_LVAL_P(place.get()));
  } else if (slot != nullptr) {
    zend_hash_del(table, place.string());
  }
  if (kind() == Kind::map && zend_hash_num_elements(table) == 0) {
    const Owned emptied = Owned::adopt(*array(php));
    empty_map().move_to(array(php));
  }
  return old;
}

void LiveArray::set(const Value& key, const Value& value, Access access) {
  in_php([&](InPhp& php) {
    const Owned place = key_to_write(php, key, access);
    store(php, place, to_php(php, value));
  });
}

bool LiveArray::remove(const Value& key, Access access) {
  return in_php([&](InPhp& php) {
    const Owned place = key_for(php, key, access);
    if (find_in(Z_ARRVAL_P(array(php)), place) == nullptr) return false;
    if (kind() == Kind::list && place.type() == IS_LONG) return !replace(php, Z_LVAL_P(place.get()), 1, {}).empty();
    return static_cast<bool>(store(php, place, {}));
  });
}

bool LiveArray::edit_if(std::span<const KeyEdit> edits) {
  return in_php([&](InPhp& php) {
    // All is converted first, so that a value which PHP cannot hold changes nothing.
    std::vector<std::pair<Owned, Owned>> writes;
    for (const KeyEdit& edit : edits) {
      Owned place = key_to_write(php, edit.key, Access::item);
      zval* const found = find_in(Z_ARRVAL_P(array(php)), place);
      if ((found == nullptr) == edit.before.has_value()) return false;
      if (found != nullptr && hand_out(php, value_of_key(place), found, Pass::live) != *edit.before) return false;
      writes.emplace_back(std::move(place), edit.after ? to_php(php, *edit.after) : Owned());
    }
    for (auto& [place, item] : writes) item = store(php, place, item);
    return true;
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

Value LiveArray::items_in(InPhp& php, std::int64_t start, std::int64_t count) {
  Value level = kind() == Kind::list ? Value::list() : Value::map();
  const Owned now = own_value(php);
  const auto [first, length] = clamp_range(start, count, length_of(now.get()));
  const auto add = [&](zend_string* name, zend_long index, zval* slot) {
    Value key = from_key(name, index);
    Value item = hand_out(php, key, slot, Pass::live);
    if (kind() == Kind::list) {
      level.as_list().items.push_back(std::move(item));
    } else {
      level.as_map().entries.emplace_back(std::move(key), std::move(item));
    }
  };
  for_each(now.table(), add, slot_of_rank(now.table(), first), slot_of_rank(now.table(), first + length));
  return level;
}

Value LiveArray::contents() { return portion(0, to_end); }

Value LiveArray::portion(std::int64_t start, std::int64_t count) {
  return in_php([&](InPhp& php) { return items_in(php, start, count); });
}

std::vector<Value> LiveArray::replace(InPhp& php, std::int64_t start, std::int64_t count,
                                      std::span<const Value> items) {
  std::vector<Owned> added;
  for (const Value& item : items) added.push_back(to_php(php, item));
  if (!zend_array_is_list(Z_ARRVAL_P(array(php)))) refuse("be edited as a list, since its keys no longer count up");
  const auto [first, length] = clamp_range(start, count, length_of(array(php, true)));

  std::vector<Value> removed;
  for (std::size_t index = first; index < first + length; ++index) {
    removed.push_back(hand_out(php, index, slot_of(php, index, false), Pass::live));
    detach_view(php, index);
  }
  const auto end = static_cast<std::int64_t>(first + length);
  const bool moves_others = end < length_of(array(php)) && items.size() != length;
  const auto dropped_last = exchange_items(array(php, true), first, length, std::move(added));
  if (moves_others) shift_views(end, std::ssize(items) - static_cast<std::int64_t>(length));
  return removed;
}

std::vector<Value> LiveArray::splice(std::int64_t start, std::int64_t count, std::span<const Value> items) {
  return in_php([&](InPhp& php) { return replace(php, start, count, items); });
}

bool LiveArray::splice_if(const ListEdit& edit) {
  if (kind() != Kind::list) refuse("be edited as a list");
  return in_php([&](InPhp& php) {
    if (!edit.fits(length_of(array(php))) ||
        !std::ranges::equal(items_in(php, 0, std::ssize(edit.expected)).as_list().items, edit.expected)) {
      return false;
    }
    replace(php, static_cast<std::int64_t>(edit.start), static_cast<std::int64_t>(edit.count), edit.items);
    return true;
  });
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
