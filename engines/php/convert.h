#pragma once

#include <span>

#include "engines/common/convert.h"
#include "engines/php/crossing.h"

namespace koine::php {

/// Throws `Fault::conversion` for what PHP cannot hold.
Owned to_php(InPhp& php, const Value& value);

Value from_php(InPhp& php, zval* value, Pass pass);

/// Text where the bytes are UTF-8, and bytes where they are not.
Value from_string(const zend_string* text);

/// The key of an array's entry, as `for_each` gives it.
inline Value from_key(const zend_string* name, zend_long index) {
  return name == nullptr ? Value(index) : from_string(name);
}

/// An integer or a string, as PHP would store it in an array. Empty for what can be no key.
Owned to_key(const Value& key);
zval* find_in(HashTable* table, const Owned& key);

/// What `var_export` prints for a scalar, and `print_r` for the rest.
std::string display(InPhp& php, zval* value);

/// The arguments of a call that leaves PHP.
class OutgoingCall : public CallArguments {
 public:
  /// `named` may be null, and may also hold positional arguments, under integer keys.
  OutgoingCall(InPhp& php, const KObject& callee, std::span<zval> positional, HashTable* named);
  /// Those of a built-in function's own call.
  OutgoingCall(InPhp& php, const KObject& callee, zend_execute_data* call);
};

}  // namespace koine::php
