// `foreach` over a proxy. A map gives its keys and values, and anything else its items, numbered from 0.
#include <vector>

#include "engines/php/convert.h"
#include "engines/php/proxy.h"
#include "kobject/log.h"

namespace koine::php {
namespace {

struct Walk {
  /// For a map, its entries at the start.
  Value entries{};
  /// For anything else, until it ends.
  Ref source{};
  Pass pass = Pass::live;
  /// An iterator that a script holds may be read on after a `break`.
  bool owns_source = false;
  std::int64_t position = -1;
  Value key{};
  /// For a list.
  Ref list{};
  /// The script has unset an item behind `position`, so `source` would pass one over.
  bool has_shifted = false;
  /// What a Generator's method has taken from `source` already.
  std::optional<Value> unread{};
};

/// Guarded by PHP's lock. A restart of PHP leaves its walks here, as it leaves them undestroyed.
std::vector<Walk*> walks;

struct Iterator {
  zend_object_iterator base;
  zval item;
  Walk* walk;
};

Iterator& own(zend_object_iterator* iterator) { return *reinterpret_cast<Iterator*>(iterator); }

std::optional<Value> next_of(InPhp& php, Walk& walk) {
  walk.key = ++walk.position;
  if (walk.entries.is(Value::Type::map)) {
    const auto& entries = walk.entries.as_map().entries;
    if (walk.position >= std::ssize(entries)) return std::nullopt;
    walk.key = entries[walk.position].first;
    return entries[walk.position].second;
  }
  if (walk.unread) return std::exchange(walk.unread, std::nullopt);
  if (!walk.source) return std::nullopt;
  auto item = abroad(php, [&] {
    return walk.has_shifted ? walk.list->get(walk.key, Access::item, walk.pass) : walk.source->next(walk.pass);
  });
  if (!item) walk.source = nullptr;
  return item;
}

void advance(zend_object_iterator* iterator) {
  Iterator& self = own(iterator);
  from_script([&](InPhp& php) {
    const Owned previous = Owned::adopt(self.item);
    ZVAL_UNDEF(&self.item);
    if (const auto item = next_of(php, *self.walk)) to_php(php, *item).move_to(&self.item);
  });
}

void start(zend_object_iterator* iterator) {
  from_script([&](InPhp& php) {
    *own(iterator).walk = ask(php, Z_OBJ(iterator->data), [](KObject& target) -> Walk {
      if (target.kind() == Kind::map) return {.entries = target.contents()};
      if (target.traits().iterator) return {.source = target.shared_from_this(), .pass = Pass::copy};
      if (target.kind() == Kind::list) return {.source = target.iterate(), .list = target.shared_from_this()};
      if (!target.traits().iterable) return {.entries = target.contents()};
      return {.source = target.iterate(), .pass = Pass::copy, .owns_source = true};
    });
    const auto cursor = std::move(as_proxy(Z_OBJ(iterator->data))->cursor);
    if (cursor && cursor->is_unread) own(iterator).walk->unread = cursor->item;
  });
  if (EG(exception) == nullptr) advance(iterator);
}

void finish(zend_object_iterator* iterator) {
  Iterator& self = own(iterator);
  if (!is_broken() && self.walk->source && self.walk->owns_source) {
    from_script([&](InPhp& php) {
      try {
        abroad(php, [&] { self.walk->source->close(); });
      } catch (const Error& error) {
        log(LogLevel::warn, "while PHP closed an iterator: " + error.report());
      }
    });
  }
  std::erase(walks, self.walk);
  delete self.walk;
  const Owned item = Owned::adopt(self.item);
  const Owned proxy = Owned::adopt(iterator->data);
}

const zend_object_iterator_funcs functions{
    .dtor = finish,
    .valid = [](zend_object_iterator* iterator) -> int { return Z_ISUNDEF(own(iterator).item) ? FAILURE : SUCCESS; },
    .get_current_data =
        [](zend_object_iterator* iterator) { return Z_ISUNDEF(own(iterator).item) ? nullptr : &own(iterator).item; },
    .get_current_key =
        [](zend_object_iterator* iterator, zval* key) {
          ZVAL_NULL(key);
          from_script([&](InPhp& php) { to_php(php, own(iterator).walk->key).move_to(key); });
        },
    .move_forward = advance,
    .rewind = start};

}  // namespace

zend_object_iterator* iterate_proxy(zend_class_entry*, zval* object, int by_reference) {
  if (by_reference != 0) {
    zend_throw_error(nullptr, "A proxy cannot be iterated by reference");
    return nullptr;
  }
  auto* const iterator = static_cast<Iterator*>(ecalloc(1, sizeof(Iterator)));
  zend_iterator_init(&iterator->base);
  ZVAL_COPY(&iterator->base.data, object);
  iterator->base.funcs = &functions;
  iterator->walk = new Walk;
  walks.push_back(iterator->walk);
  return &iterator->base;
}

void note_unset(InPhp&, const KObject& list, std::int64_t index) {
  for (Walk* walk : walks) {
    if (walk->list.get() != &list || index > walk->position) continue;
    --walk->position;
    walk->has_shifted = true;
  }
}

}  // namespace koine::php
