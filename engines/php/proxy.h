#pragma once

#include <cstdint>

#include "engines/php/crossing.h"

namespace koine::php {

/// How a proxy is passed, after `koine()->ref`, `kwargs` or `block`.
enum class Mark : std::uint8_t { none, pinned, keywords, block };

/// Where a proxy of an iterator stands, once a script has used a Generator's methods on it.
struct Cursor {
  /// Empty at the end.
  std::optional<Value> item;
  std::int64_t position = -1;
  /// A `foreach` would begin with `item`.
  bool is_unread = false;
  Value returned;
};

/// The native part of a Koine\Proxy.
struct Proxy {
  /// Null until the constructor of a foreign class has returned.
  Ref target;
  Mark mark = Mark::none;
  std::unique_ptr<Cursor> cursor{};
  /// See `stream_for`.
  Owned stream{};

  [[nodiscard]] const Ref& bound() const;
};

/// Declares Koine\Proxy. From module start-up.
void register_proxy();
zend_class_entry* proxy_class();
const zend_object_handlers& handlers_for_proxies();

/// Null for any other object.
Proxy* as_proxy(zend_object* object);

/// The one proxy of a foreign object.
Owned proxy_for(InPhp& php, const Ref& target);
Owned marked_proxy(InPhp& php, Ref target, Mark mark);
/// Makes an unbound proxy stand for `target`.
void bind_proxy(zend_object* object, Ref target);

/// Any thread may ask.
std::size_t count_proxies();

/// Calls the proxy's target from outside PHP, and gives what that returns.
template <typename Question>
auto ask(InPhp& php, zend_object* object, const Question& question) {
  return abroad(php, [&, target = as_proxy(object)->bound()] { return question(*target); });
}

/// Gives the result of a call to another language.
Owned call_foreign(InPhp& php, const Ref& callee, const Call& call,
                   Value (KObject::*how)(const Call&) = &KObject::call);

inline bool can_be_called(const KObject& object) { return object.kind() == Kind::function || object.traits().callable; }
/// The foreign function that a Closure was made from, or null.
Ref function_behind(zval* object);

/// Calls a method of `receiver`, for which `self` stands unless it is null. Empty where it has thrown in PHP.
Owned call_method(InPhp& php, const Ref& receiver, zend_object* self, const Value& name, HashTable* given);
/// The body of `__call` and `__callStatic`.
void call_any_method(zend_execute_data* call, zval* result);
/// Empty where this is no call of a Generator's method, or the iterator's own method is meant.
Owned call_generator_method(InPhp& php, zend_object* object, std::string_view name, HashTable* given);

// The parts of the class that have files of their own.
const zend_function_entry* proxy_methods();
void set_proxy_handlers(zend_object_handlers& handlers);
zend_object_iterator* iterate_proxy(zend_class_entry* type, zval* object, int by_reference);
/// A list has no holes, so each `foreach` over it must step back with the items that moved down.
void note_unset(InPhp& php, const KObject& list, std::int64_t index);

bool is_live_container(const zval* value);
/// A list or map as an array, to any depth.
Owned copy_of(InPhp& php, zend_object* object);
/// One level of a list or map, or an object's own data, as an array.
Owned contents_of(InPhp& php, zend_object* object);
zend_long count_of(InPhp& php, zend_object* object);

}  // namespace koine::php
