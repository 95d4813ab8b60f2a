// Values on their way into PHP.
#include <unordered_map>

#include "engines/php/convert.h"
#include "engines/php/empty_map.h"
#include "engines/php/exported.h"
#include "engines/php/proxy.h"
#include "engines/php/runtime.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

using Type = Value::Type;

[[noreturn]] void refuse(const std::string& what) { throw Error(Fault::conversion, "PHP cannot hold " + what); }

Owned scalar(zend_long integer) {
  Owned made;
  ZVAL_LONG(made.get(), integer);
  return made;
}

Owned text_of(const std::string& text) {
  if (has_lone_surrogate(text)) refuse("a string with a lone surrogate");
  return Owned::text(text);
}

Owned date_of(InPhp& php, Instant instant) {
  const Owned seconds = scalar(instant.seconds);
  const Owned nanoseconds = scalar(instant.nanoseconds);
  return call_glue(php, "make_date", {&seconds, &nanoseconds});
}

class Importer {
 public:
  explicit Importer(InPhp& php) : php_(php) {}

  Owned import(const Value& value) {
    Owned made;
    switch (value.type()) {
      case Type::null:
        ZVAL_NULL(made.get());
        return made;
      case Type::boolean:
        ZVAL_BOOL(made.get(), value.as_boolean());
        return made;
      case Type::real:
        ZVAL_DOUBLE(made.get(), value.as_real());
        return made;
      case Type::integer:
        return scalar(value.as_integer());
      case Type::big_integer:
        refuse("an integer of more than 64 bits");
      case Type::string:
        return text_of(value.as_string());
      case Type::bytes:
        return Owned::text(value.as_bytes());
      case Type::instant:
        return date_of(php_, value.as_instant());
      case Type::list:
        return container(value, value.as_list());
      case Type::map:
        return container(value, value.as_map());
      case Type::object:
        break;
    }
    const Ref& object = value.as_object();
    if (object->traits().role == Role::literal) {
      if (const Value meant = object->pass(Pass::copy); meant.is(Type::real)) return import(meant);
    }
    auto* own = object->language() == language ? dynamic_cast<Exported*>(object.get()) : nullptr;
    if (own != nullptr) made = own->come_home(php_);
    return made ? std::move(made) : proxy_for(php_, object);
  }

 private:
  template <typename Container>
  Owned container(const Value& value, const Container& source) {
    if (value.is_back_reference())
      refuse("a list or map that contains itself, as arrays are values: pass it with koine.ref");
    if (!source.repeated) return fill(source);
    if (const auto known = repeated_.find(&source); known != repeated_.end()) return Owned::share(known->second.get());
    Owned made = fill(source);
    repeated_.emplace(&source, Owned::share(made.get()));
    return made;
  }

  Owned fill(const List& list) {
    Owned array = Owned::array(list.items.size());
    for (const Value& item : list.items) array.append(import(item));
    return array;
  }

  Owned fill(const Map& map) {
    if (map.entries.empty()) return empty_map();
    Owned array = Owned::array(map.entries.size());
    for (const auto& [name, item] : map.entries) {
      const Owned key = to_key(name);
      if (!key) refuse("a map with the key " + to_text(name) + ": an array's keys are integers and strings");
      if (find_in(array.table(), key) != nullptr) refuse("a map in which two keys become " + to_text(name));
      array_set_zval_key(array.table(), key.get(), import(item).get());
    }
    return array;
  }

  InPhp& php_;
  std::unordered_map<const void*, Owned> repeated_;
};

}  // namespace

Owned to_php(InPhp& php, const Value& value) { return Importer(php).import(value); }

Owned to_key(const Value& key) {
  if (key.is(Type::integer)) return scalar(key.as_integer());
  if (!key.is(Type::string) && !key.is(Type::bytes)) return {};
  Owned name = key.is(Type::string) ? text_of(key.as_string()) : Owned::text(key.as_bytes());
  zend_ulong index = 0;
  return ZEND_HANDLE_NUMERIC(name.string(), index) ? scalar(static_cast<zend_long>(index)) : std::move(name);
}

zval* find_in(HashTable* table, const Owned& key) {
  if (!key) return nullptr;
  zval* found = key.type() == IS_LONG ? zend_hash_index_find(table, Z_LVAL_P(key.get()))
                                      : zend_hash_find_ind(table, key.string());
  if (found != nullptr) ZVAL_DEREF(found);
  return found;
}

}  // namespace koine::php
