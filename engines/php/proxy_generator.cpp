// The methods of PHP's Generator, on a proxy of an iterator.
#include "engines/php/convert.h"
#include "engines/php/foreign_error.h"
#include "engines/php/heirs.h"
#include "engines/php/proxy.h"

namespace koine::php {
namespace {

Cursor& cursor_of(Proxy& proxy) {
  if (!proxy.cursor) proxy.cursor = std::make_unique<Cursor>();
  return *proxy.cursor;
}

void move_cursor(Proxy& proxy, std::optional<Value> item, bool is_shown) {
  Cursor& cursor = cursor_of(proxy);
  cursor.item = std::move(item);
  cursor.is_unread = !is_shown;
  ++cursor.position;
}

void fetch_item(InPhp& php, Proxy& proxy) {
  move_cursor(proxy, abroad(php, [target = proxy.target] { return target->next(Pass::copy); }), false);
}

/// As a Generator does, it runs to its first item when anything is asked of it.
Cursor& started_cursor(InPhp& php, Proxy& proxy) {
  if (!proxy.cursor) fetch_item(php, proxy);
  return *proxy.cursor;
}

/// Empty where the iterator is no generator.
Owned resume_generator(InPhp& php, Proxy& proxy, Operator how, zval* given) {
  Value operand = how == Operator::raise && Z_TYPE_P(given) == IS_OBJECT ? thrown_value_of(Z_OBJ_P(given)) : Value();
  if (operand.is_null()) operand = from_php(php, given, Pass::copy);
  const auto step =
      abroad(php, [&, target = proxy.target] { return target->operate({.what = how, .operand = operand}); });
  if (!step) return {};
  const bool is_done = step->as_list().items.at(0) == true;
  const Value& value = step->as_list().items.at(1);
  move_cursor(proxy, is_done ? std::nullopt : std::optional(value), true);
  if (is_done && !value.is_null()) proxy.cursor->returned = value;
  return to_php(php, is_done ? Value() : value);
}

}  // namespace

Owned call_generator_method(InPhp& php, zend_object* object, std::string_view name, HashTable* given) {
  Proxy& proxy = *as_proxy(object);
  zval* const first = zend_hash_index_find(given, 0);
  const std::uint32_t count = zend_hash_num_elements(given);
  if ((name == "send" || name == "throw") && count == 1 && first != nullptr) {
    return resume_generator(php, proxy, name == "send" ? Operator::send : Operator::raise, first);
  }
  if (count > 0 || (name != "current" && name != "key" && name != "valid" && name != "next" && name != "getReturn"))
    return {};
  // The owner's `next` would leave the cursor behind.
  if ((name != "next" || !proxy.cursor) && inherited_member(php, proxy.target, object, name)) return {};

  const Cursor cursor = started_cursor(php, proxy);
  if (name == "valid") return to_php(php, cursor.item.has_value());
  if (name == "key") return to_php(php, cursor.item ? Value(cursor.position) : Value());
  if (name == "current") return to_php(php, cursor.item.value_or(Value()));
  if (name == "next") {
    const Owned nothing = to_php(php, {});
    // Only a resumption tells what a generator returns.
    if (cursor.item && !resume_generator(php, proxy, Operator::send, nothing.get())) fetch_item(php, proxy);
    cursor_of(proxy).is_unread = true;
    return to_php(php, {});
  }
  if (cursor.item) throw Error(Fault::test_failed, "Cannot get return value of a generator that hasn't returned");
  return to_php(php, cursor.returned);
}

}  // namespace koine::php
