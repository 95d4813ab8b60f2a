#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engines/common/convert.h"
#include "engines/ruby/crossing.h"
#include "engines/ruby/memory.h"

namespace koine::ruby {

inline void check_depth() {
  if (ruby_stack_check() != 0) throw Error(Fault::stack_overflow, "the data is nested too deeply to copy here");
}

/// One copy out of Ruby. Parts that its objects share stay shared.
class Exporter {
 public:
  /// `pass` is `live`, `copy`, `deep` or `wire`.
  Exporter(InRuby& ruby, Pass pass) : ruby_(ruby), copier_(pass), pins_(ruby) {}
  [[gnu::always_inline]] ~Exporter() = default;

  Value convert(VALUE object) { return RB_FIXNUM_P(object) ? Value(FIX2LONG(object)) : convert_by_type(object); }
  /// For an object after which this converts no other.
  Value convert_last(VALUE object) {
    copier_.expect_last(object);
    return convert(object);
  }
  /// A Hash's pairs, whatever the pass. Refuses two keys that become one.
  std::vector<Entry> entries_of(VALUE hash);
  std::vector<Value> items_of(VALUE array);

 private:
  Value convert_by_type(VALUE object);
  Value convert_string(VALUE string);
  Value convert_static_symbol(VALUE symbol);
  Value convert_key(VALUE key);
  Value convert_container(VALUE container, bool plain);
  Value convert_other(VALUE object);
  Value convert_marker(VALUE object);

  InRuby& ruby_;
  Copier copier_;
  Pins pins_;
};

/// One copy into Ruby. Parts that its values share stay shared.
class Importer {
 public:
  explicit Importer(InRuby& ruby) : ruby_(ruby), pins_(ruby) {}

  VALUE convert(const Value& value) {
    return value.is(Value::Type::integer) ? LL2NUM(value.as_integer()) : convert_by_type(value);
  }
  VALUE array_of(std::span<const Value> items);
  /// With Symbols for keys.
  VALUE keywords_of(std::span<const Entry> keywords);

 private:
  VALUE convert_by_type(const Value& value);
  VALUE convert_object(const Ref& object);
  VALUE convert_list(const List& list);
  VALUE convert_map(const Map& map);
  void fill(VALUE array, std::span<const Value> items);
  void remember(const void* container, VALUE copy);

  InRuby& ruby_;
  Pins pins_;
  RepeatedParts<VALUE> repeated_;
};

/// For `from_ruby` alone.
Value any_from_ruby(InRuby& ruby, VALUE object, Pass pass);

inline Value from_ruby(InRuby& ruby, VALUE object, Pass pass) {
  return RB_FIXNUM_P(object) && !replaces_value(pass) ? Value(FIX2LONG(object)) : any_from_ruby(ruby, object, pass);
}
/// Empty for `Koine::MISSING`.
std::optional<Value> found_in_ruby(InRuby& ruby, VALUE object, Pass pass);
inline VALUE to_ruby(InRuby& ruby, const Value& value) { return Importer(ruby).convert(value); }

inline bool is_a(VALUE object, VALUE klass) { return RTEST(rb_obj_is_kind_of(object, klass)); }

/// Where an Array keeps its `List::members`, hidden from scripts.
inline ID members_variable() { return rb_intern("koine_members"); }

/// A UTF-8 String.
VALUE new_text(std::string_view text);
/// Valid until the String is changed, moved or collected.
std::string_view bytes_of(VALUE string);
/// An Array of Strings or Symbols.
std::vector<std::string> names_from(InRuby& ruby, VALUE names);

}  // namespace koine::ruby
