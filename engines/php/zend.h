#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "kobject/engine.h"

// After ours, because these define macros with common names. Not all of them declare C linkage.
extern "C" {
#include <php.h>
#include <zend_closures.h>
#include <zend_exceptions.h>
#include <zend_interfaces.h>
}

#ifdef ZTS
#error "The PHP engine is written for a PHP that is built without thread safety."
#endif

namespace koine::php {

inline constexpr std::string_view language = "php";

/// A fatal error has left PHP's heap in no state to be used, and the engine has yet to start afresh.
bool is_broken();

inline std::string_view view(const zend_string* text) { return {ZSTR_VAL(text), ZSTR_LEN(text)}; }

/// One counted reference to a PHP value. Make and destroy it only under the lock.
class Owned {
 public:
  Owned() { ZVAL_UNDEF(&value_); }
  Owned(Owned&& other) noexcept : value_(other.release()) {}
  Owned& operator=(Owned other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Owned() {
    if (Z_REFCOUNTED(value_) && !is_broken()) zval_ptr_dtor(&value_);
  }

  static Owned adopt(const zval& value) {
    Owned owned;
    owned.value_ = value;
    return owned;
  }
  static Owned adopt(zend_object* object) {
    Owned owned;
    ZVAL_OBJ(owned.get(), object);
    return owned;
  }
  static Owned adopt(zend_string* text) {
    Owned owned;
    ZVAL_STR(owned.get(), text);
    return owned;
  }
  /// Of what a PHP reference refers to, not of the reference.
  static Owned share(zval* value) {
    Owned owned;
    ZVAL_COPY_DEREF(owned.get(), value);
    return owned;
  }
  static Owned share(zend_object* object) {
    GC_ADDREF(object);
    return adopt(object);
  }
  static Owned text(std::string_view text) { return adopt(zend_string_init(text.data(), text.size(), false)); }
  static Owned array(std::size_t room = 0) {
    Owned owned;
    array_init_size(owned.get(), room);
    return owned;
  }

  /// PHP's functions take no const values, even where they only read.
  [[nodiscard]] zval* get() const { return &value_; }
  [[nodiscard]] int type() const { return Z_TYPE(value_); }
  [[nodiscard]] zend_object* object() const { return Z_OBJ(value_); }
  [[nodiscard]] zend_string* string() const { return Z_STR(value_); }
  [[nodiscard]] HashTable* table() const { return Z_ARRVAL(value_); }
  explicit operator bool() const { return type() != IS_UNDEF; }

  zval release() {
    const zval value = value_;
    ZVAL_UNDEF(&value_);
    return value;
  }
  /// Into a slot that holds nothing.
  void move_to(zval* slot) {
    ZVAL_COPY_VALUE(slot, &value_);
    ZVAL_UNDEF(&value_);
  }
  void append(Owned item) const {
    zval value = item.release();
    zend_hash_next_index_insert(table(), &value);
  }

 private:
  mutable zval value_{};
};

/// Calls `visit(name, index, value)` for the entries of a table in the slots from `first` up to `end`. `name` is null
/// where the key is `index`. `visit` may add to the table.
template <typename Visitor>
void for_each(const HashTable* table, const Visitor& visit, std::uint32_t first = 0, std::uint32_t end = UINT32_MAX) {
  for (std::uint32_t at = first; at < table->nNumUsed && at < end; ++at) {
    const bool packed = HT_IS_PACKED(table);
    zval* value = packed ? table->arPacked + at : &table->arData[at].val;
    if (Z_TYPE_P(value) == IS_INDIRECT) value = Z_INDIRECT_P(value);
    if (Z_ISUNDEF_P(value)) continue;
    visit(packed ? nullptr : table->arData[at].key, static_cast<zend_long>(packed ? at : table->arData[at].h), value);
  }
}

/// Calls `visit(value)` for each value of a table.
template <typename Visitor>
void for_each_value(const HashTable* table, const Visitor& visit, std::uint32_t first = 0) {
  for_each(table, [&](zend_string*, zend_long, zval* value) { visit(value); }, first);
}

inline zend_function* find_function(std::string_view name) {
  return static_cast<zend_function*>(zend_hash_str_find_ptr_lc(CG(function_table), name.data(), name.size()));
}

/// With no autoloading.
inline zend_class_entry* find_class(std::string_view name) {
  return static_cast<zend_class_entry*>(zend_hash_str_find_ptr_lc(CG(class_table), name.data(), name.size()));
}

/// An anonymous class's name goes on after a NUL.
inline std::string name_of(const zend_class_entry* type) { return ZSTR_VAL(type->name); }

/// Gives a built-in function another body, where it exists. Only while booting.
inline void replace_function(std::string_view name, zif_handler body) {
  if (zend_function* function = find_function(name)) function->internal_function.handler = body;
}

}  // namespace koine::php
