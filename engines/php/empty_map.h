#pragma once

#include "engines/php/zend.h"

namespace koine::php {

/// The empty array that stands for an empty map. It is immutable, so any edit in PHP is made on an ordinary copy.
inline HashTable* empty_map_table() {
  static HashTable table = zend_empty_array;
  return &table;
}

inline Owned empty_map() {
  Owned made;
  Z_ARR_P(made.get()) = empty_map_table();
  Z_TYPE_INFO_P(made.get()) = IS_ARRAY;
  return made;
}

/// A list where the keys count up from 0, which they do in any other empty array.
inline Kind kind_of(HashTable* table) {
  return table != empty_map_table() && zend_array_is_list(table) ? Kind::list : Kind::map;
}

}  // namespace koine::php
