#include <ruby/encoding.h>

#include <algorithm>
#include <array>
#include <climits>

#include "engines/common/names.h"
#include "engines/ruby/convert.h"
#include "engines/ruby/native_object.h"
#include "engines/ruby/proxy.h"
#include "engines/ruby/records.h"
#include "engines/ruby/runtime.h"
#include "kobject/text.h"

namespace koine::ruby {
namespace {

/// The offset by which rb_time_timespec_new means UTC.
constexpr int utc_offset = INT_MAX - 1;

const std::string& whole_text(const Value& value) {
  if (has_lone_surrogate(value.as_string())) {
    throw Error(Fault::conversion, "the string holds a lone surrogate, which a Ruby String cannot");
  }
  return value.as_string();
}

/// A Hash would make this frozen, shared copy of a String key anyway.
VALUE key_text(const Value& key) {
  const std::string& text = whole_text(key);
  return rb_enc_interned_str(text.data(), static_cast<long>(text.size()), rb_utf8_encoding());
}

/// Guarded by the GVL.
auto& native_names = *new NativeNames<VALUE>;

/// As `key_text`. Records repeat a few short keys, which need be looked up only once.
[[gnu::noinline]] VALUE recent_key(const Value& key) {
  constexpr long slots = 512;
  // Guarded by the GVL.
  static VALUE recent = Qfalse;
  if (recent == Qfalse) {
    const VALUE made = rb_obj_hide(rb_ary_resize(rb_ary_new(), slots));
    rb_gc_register_mark_object(made);
    recent = made;
  }
  const std::string& text = key.as_string();
  if (text.size() > Name::longest) return key_text(key);
  const long slot = hash_name(text) % slots;
  if (const VALUE known = RARRAY_AREF(recent, slot); !NIL_P(known) && bytes_of(known) == text) return known;
  const VALUE made = key_text(key);
  rb_ary_store(recent, slot, made);
  return made;
}

VALUE record_key(const Value& key) {
  if (key.name() == nullptr) return recent_key(key);
  return native_names.find(*key.name(), [&] {
    const VALUE made = key_text(key);
    rb_gc_register_mark_object(made);
    return made;
  });
}

bool has_text_key(const Entry& entry) {
  return entry.first.is(Value::Type::string) && entry.first.form() == Form::ordinary;
}

/// Makes a small Hash of String keys in one step. Nil for any other, and where two keys become one.
VALUE make_record(InRuby& ruby, Importer& importer, std::span<const Entry> entries) {
  constexpr std::size_t most_entries = 16;
  if (entries.size() > most_entries || !std::ranges::all_of(entries, has_text_key)) return Qnil;
  std::array<Pair, most_entries> room;
  const std::span pairs = std::span(room).first(entries.size());
  bool keys_recur = true;
  for (auto pair = pairs.begin(); const auto& [key, value] : entries) {
    keys_recur = keys_recur && key.name() != nullptr;
    *pair++ = {.key = record_key(key), .value = importer.convert(value)};
  }
  const VALUE hash = keys_recur ? hash_of_recurring_keys(ruby, pairs) : hash_of_pairs(ruby, pairs);
  return RHASH_SIZE(hash) == entries.size() ? hash : Qnil;
}

VALUE new_bignum(const BigInteger& integer) {
  const int flags = INTEGER_PACK_LITTLE_ENDIAN | (integer.negative ? INTEGER_PACK_NEGATIVE : 0);
  return rb_integer_unpack(integer.magnitude.data(), integer.magnitude.size(), 1, 0, flags);
}

VALUE new_time(InRuby& ruby, Instant instant) {
  const timespec moment{.tv_sec = instant.seconds, .tv_nsec = instant.nanoseconds};
  return protect(ruby, [&] { return rb_time_timespec_new(&moment, utc_offset); });
}

}  // namespace

VALUE Importer::convert_by_type(const Value& value) {
  switch (value.type()) {
    case Value::Type::null:
      return Qnil;
    case Value::Type::boolean:
      return boolean(value.as_boolean());
    case Value::Type::integer:
      return LL2NUM(value.as_integer());
    case Value::Type::big_integer:
      return new_bignum(value.as_big_integer());
    case Value::Type::real:
      return DBL2NUM(value.as_real());
    case Value::Type::string:
      return value.form() == Form::symbol ? rb_to_symbol(key_text(value)) : new_text(whole_text(value));
    case Value::Type::bytes:
      return rb_str_new(value.as_bytes().data(), static_cast<long>(value.as_bytes().size()));
    case Value::Type::instant:
      return new_time(ruby_, value.as_instant());
    case Value::Type::list:
      if (value.form() != Form::slice) return convert_list(value.as_list());
      return send(ruby_, glue().subscripts, rb_intern("range_for"), {convert_list(value.as_list())});
    case Value::Type::map:
      return convert_map(value.as_map());
    case Value::Type::object:
      break;
  }
  return convert_object(value.as_object());
}

VALUE Importer::convert_object(const Ref& object) {
  if (object->traits().role == koine::Role::literal) {
    const Value literal = object->pass(Pass::copy);
    if (literal.is(Value::Type::real) || literal.form() == Form::symbol) return convert(literal);
  }
  const std::optional<VALUE> own = unwrap(*object);
  return own ? *own : proxy_for(ruby_, object);
}

VALUE Importer::array_of(std::span<const Value> items) {
  const VALUE array = rb_ary_new_capa(static_cast<long>(items.size()));
  fill(array, items);
  return array;
}

VALUE Importer::keywords_of(std::span<const Entry> keywords) {
  const VALUE hash = rb_hash_new();
  for (const auto& [name, value] : keywords) rb_hash_aset(hash, rb_to_symbol(key_text(name)), convert(value));
  return hash;
}

VALUE Importer::convert_list(const List& list) {
  if (const VALUE* const known = repeated_.copy_of(list)) return *known;
  check_depth();
  const VALUE array = rb_ary_new_capa(static_cast<long>(list.items.size()));
  if (list.repeated) remember(&list, array);
  fill(array, list.items);
  if (list.members) {
    rb_ivar_set(array, members_variable(), convert_map(*list.members));
    rb_extend_object(array, glue().match);
  }
  return array;
}

VALUE Importer::convert_map(const Map& map) {
  if (const VALUE* const known = repeated_.copy_of(map)) return *known;
  check_depth();
  if (const VALUE record = map.repeated ? Qnil : make_record(ruby_, *this, map.entries); !NIL_P(record)) return record;
  const VALUE hash = rb_hash_new_capa(static_cast<long>(map.entries.size()));
  if (map.repeated) remember(&map, hash);
  std::size_t count = 0;
  for (const Entry& entry : map.entries) {
    const auto& [key, value] = entry;
    if (has_text_key(entry)) {
      const VALUE name = record_key(key);
      rb_hash_aset(hash, name, convert(value));
    } else {
      const VALUE other = convert(key);
      const VALUE item = convert(value);
      protect(ruby_, [&] { return rb_hash_aset(hash, other, item); });
    }
    if (RHASH_SIZE(hash) != ++count) {
      throw Error(Fault::conversion, "the key " + to_text(key) + " and an earlier one are the same key in Ruby");
    }
  }
  return hash;
}

void Importer::fill(VALUE array, std::span<const Value> items) {
  for (const Value& item : items) rb_ary_push(array, convert(item));
}

void Importer::remember(const void* container, VALUE copy) {
  pins_.add(copy);
  repeated_.add(container, copy);
}

VALUE new_text(std::string_view text) {
  const auto size = static_cast<long>(text.size());
  return rb_utf8_str_new(std::to_address(text.begin()), size);
}

}  // namespace koine::ruby
