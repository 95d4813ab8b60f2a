#include <ruby/encoding.h>

#include <array>
#include <unordered_set>

#include "engines/ruby/convert.h"
#include "engines/ruby/displays.h"
#include "engines/ruby/native_object.h"
#include "engines/ruby/proxy.h"
#include "engines/ruby/runtime.h"

/// Ruby exports this for its own extensions. Unlike `rb_hash_foreach` it sets up no guard against a change or a jump.
extern "C" [[gnu::visibility("default")]] int rb_hash_stlike_foreach(VALUE, st_foreach_callback_func*, st_data_t);

namespace koine::ruby {
namespace {

constexpr long nanoseconds_in_second = 1'000'000'000;
/// They tell that it is a Symbol, and of what kind.
constexpr unsigned symbol_tag_bits = 12;

Value from_bignum(VALUE integer) {
  std::string magnitude(rb_absint_size(integer, nullptr), '\0');
  const int sign = rb_integer_pack(integer, magnitude.data(), magnitude.size(), 1, 0, INTEGER_PACK_LITTLE_ENDIAN);
  return Value::integer(sign < 0, std::move(magnitude));
}

/// Adding a Float makes a Time finer than a nanosecond. Other languages cut an instant anyway, and the wire does not.
Value from_time(InRuby& ruby, VALUE time, Pass pass) {
  const VALUE seconds = send(ruby, time, rb_intern("to_i"));
  if (!RB_FIXNUM_P(seconds)) throw Error(Fault::conversion, "the Time is too far from today to leave Ruby");
  const VALUE fraction = send(ruby, send(ruby, time, rb_intern("subsec")), '*', {LONG2FIX(nanoseconds_in_second)});
  if (pass == Pass::wire && send(ruby, fraction, rb_intern("denominator")) != LONG2FIX(1)) {
    throw Error(Fault::conversion, "the Time is finer than a nanosecond; round it first, as in time.round(3)");
  }
  const long nanoseconds = FIX2LONG(send(ruby, fraction, rb_intern("to_i")));
  return Instant{.seconds = FIX2LONG(seconds), .nanoseconds = static_cast<std::uint32_t>(nanoseconds)};
}

[[noreturn]] void refuse_text(VALUE string) {
  throw Error(Fault::conversion, std::string("the String is not valid ") + rb_enc_name(rb_enc_get(string)) +
                                     " text that Unicode can hold; use String#b for bytes, or String#scrub");
}

bool has_class(VALUE object, VALUE klass) { return RBASIC_CLASS(object) == klass || rb_obj_class(object) == klass; }

/// What Ruby has already found out, and noted in the String.
bool is_known_ascii(VALUE string) { return RB_ENC_CODERANGE(string) == RUBY_ENC_CODERANGE_7BIT; }

bool reads_as_utf8(VALUE string) {
  return is_known_ascii(string) || RB_ENCODING_GET(string) == rb_utf8_encindex() || rb_enc_str_asciionly_p(string) != 0;
}

/// A Hash of up to this many pairs is taken for a record.
constexpr std::size_t few_pairs = 16;

bool repeats_a_string_key(std::span<const Entry> entries) {
  const auto text_of = [](const Entry& entry) -> const std::string* {
    if (entry.first.is(Value::Type::string)) return &entry.first.as_string();
    return entry.first.is(Value::Type::bytes) ? &entry.first.as_bytes() : nullptr;
  };
  for (std::size_t index = 1; index < entries.size(); ++index) {
    const std::string* const text = text_of(entries[index]);
    for (const Entry& earlier : entries.first(text != nullptr ? index : 0)) {
      if (const std::string* const other = text_of(earlier); other != nullptr && *other == *text) return true;
    }
  }
  return false;
}

/// The kinds of key in one Hash. Keys of a single simple kind cannot become one another.
class KeyKinds {
 public:
  void add(VALUE key) {
    if (RB_SYMBOL_P(key)) {
      symbols_ = true;
    } else if (RB_TYPE_P(key, T_STRING) && reads_as_utf8(key)) {
      strings_ = true;
    } else if (!RB_SPECIAL_CONST_P(key)) {
      others_ = true;
    }
  }
  [[nodiscard]] bool may_collide(InRuby& ruby, VALUE hash, std::span<const Entry> entries) const {
    if (others_ || !strings_) return others_;
    if (symbols_) return true;
    return entries.size() <= few_pairs ? repeats_a_string_key(entries) : compares_by_identity(ruby, hash);
  }

 private:
  static bool compares_by_identity(InRuby& ruby, VALUE hash) {
    return RTEST(send(ruby, hash, rb_intern("compare_by_identity?")));
  }

  bool symbols_ = false;
  bool strings_ = false;
  bool others_ = false;
};

void refuse_equal_keys(const std::vector<Entry>& entries) {
  std::unordered_set<Value, ValueHash> seen;
  for (const auto& [key, value] : entries) {
    if (!seen.insert(key).second) {
      throw Error(Fault::conversion, "two keys of the Hash both become " + to_text(key) + " outside Ruby");
    }
  }
}

void walk_pairs(InRuby& ruby, VALUE hash, FunctionRef<void(VALUE, VALUE)> visit) {
  struct Walk {
    FunctionRef<void(VALUE, VALUE)> visit;
    std::exception_ptr thrown{};
  } walk{visit};
  const auto step = [](VALUE key, VALUE value, VALUE address) noexcept -> int {
    auto& self = *reinterpret_cast<Walk*>(address);
    try {
      self.visit(key, value);
      return ST_CONTINUE;
    } catch (...) {
      self.thrown = std::current_exception();
      return ST_STOP;
    }
  };
  protect(ruby, [&] {
    rb_hash_foreach(hash, +step, reinterpret_cast<VALUE>(&walk));
    return Qnil;
  });
  if (walk.thrown) std::rethrow_exception(walk.thrown);
}

/// A record's pairs are first put on the stack, where the collector finds them. Nothing can jump out of that.
template <class Visit>
void each_pair(InRuby& ruby, VALUE hash, std::size_t size, const Visit& visit) {
  if (size > few_pairs) return walk_pairs(ruby, hash, visit);
  std::array<VALUE, 2 * few_pairs> pairs;
  VALUE* end = pairs.data();
  const auto step = [](VALUE key, VALUE value, VALUE address) noexcept -> int {
    VALUE*& next = *reinterpret_cast<VALUE**>(address);
    *next++ = key;
    *next++ = value;
    return ST_CONTINUE;
  };
  rb_hash_stlike_foreach(hash, +step, reinterpret_cast<VALUE>(&end));
  for (const VALUE* pair = pairs.data(); pair != end; pair += 2) visit(pair[0], pair[1]);
}

Value display_of(InRuby& ruby, VALUE object) {
  if (const Ref* foreign = target_of(object)) {
    Value text = abroad(ruby, [&] { return (*foreign)->display(); });
    RB_GC_GUARD(object);
    return text;
  }
  return from_ruby(ruby, send(ruby, glue().object_owner, rb_intern("display"), {object}), Pass::live);
}

}  // namespace

/// Those in source code, which are the keys of most Hashes, and never change or go.
[[gnu::always_inline]] inline Value Exporter::convert_static_symbol(VALUE symbol) {
  // Guarded by the GVL. Ruby numbers these one after another, above their lowest bits.
  static constinit std::array<std::pair<VALUE, const Name*>, 512> recent{};
  auto& [known, name] = recent[(symbol >> symbol_tag_bits) % recent.size()];
  if (known == symbol && name != nullptr) [[likely]] {
    copier_.charge(name->text.size());
    return *name;
  }
  Value text = convert_string(rb_sym2str(symbol));
  if (std::exchange(known, symbol) != symbol) name = Name::of(text.as_string());
  return text;
}

[[gnu::always_inline]] inline Value Exporter::convert_key(VALUE key) {
  if (RB_STATIC_SYM_P(key)) return convert_static_symbol(key);
  // A key cannot be live, since its reader has to compare it.
  return copier_.pass() == Pass::live && RB_TYPE_P(key, T_ARRAY) ? from_ruby(ruby_, key, Pass::copy) : convert(key);
}

Value Exporter::convert_by_type(VALUE object) {
  switch (rb_type(object)) {
    case T_NIL:
      return {};
    case T_TRUE:
    case T_FALSE:
      return object == Qtrue;
    case T_BIGNUM:
      return from_bignum(object);
    case T_FLOAT:
      return rb_float_value(object);
    case T_STRING:
      if (RB_ENCODING_GET(object) != rb_ascii8bit_encindex()) return convert_string(object);
      copier_.charge(RSTRING_LEN(object));
      return Bytes{std::string(bytes_of(object))};
    case T_SYMBOL:
      return RB_STATIC_SYM_P(object) ? convert_static_symbol(object) : convert_string(rb_sym2str(object));
    case T_ARRAY:
      return convert_container(object, has_class(object, rb_cArray));
    case T_HASH:
      return convert_container(object, has_class(object, rb_cHash));
    default:
      return convert_other(object);
  }
}

Value Exporter::convert_string(VALUE string) {
  copier_.charge(RSTRING_LEN(string));
  if (is_known_ascii(string)) return bytes_of(string);
  if (rb_enc_str_coderange(string) == RUBY_ENC_CODERANGE_BROKEN) refuse_text(string);
  if (reads_as_utf8(string)) return bytes_of(string);
  VALUE recoded = protect(ruby_, [&] { return rb_str_conv_enc(string, nullptr, rb_utf8_encoding()); });
  if (recoded == string) refuse_text(string);
  Value text = bytes_of(recoded);
  RB_GC_GUARD(recoded);
  return text;
}

Value Exporter::convert_container(VALUE container, bool plain) {
  if (!(plain ? copier_.copies_plain_data() : copier_.copies_subclasses())) return wrap(ruby_, container);
  if (auto known = copier_.recall(container)) return *std::move(known);
  if (copier_.must_stay_live(container)) return Value::pinned(wrap(ruby_, container));
  check_depth();
  pins_.add(container);
  const bool is_map = RB_TYPE_P(container, T_HASH);
  Value copy = is_map ? Value::map() : Value::list();
  copier_.open_in_place(container, copy);
  if (is_map) {
    copy.as_map().entries = entries_of(container);
  } else {
    copy.as_list().items =
        items_of(RB_TYPE_P(container, T_ARRAY) ? container : send(ruby_, container, rb_intern("to_a")));
    const VALUE members = CLASS_OF(container) == rb_cArray ? Qnil : rb_attr_get(container, members_variable());
    if (!NIL_P(members)) copy.as_list().members = std::make_shared<Map>(Map{.entries = entries_of(members)});
  }
  copier_.close(container);
  return copy;
}

Value Exporter::convert_other(VALUE object) {
  if (const Ref* foreign = target_of(object)) {
    return (*foreign)->traits().role == koine::Role::literal ? (*foreign)->pass(Pass::copy) : Value(*foreign);
  }
  if (RB_TYPE_P(object, T_STRUCT)) return convert_marker(object);
  if (RTEST(rb_obj_is_kind_of(object, rb_cTime))) return from_time(ruby_, object, copier_.pass());
  if (RTEST(rb_obj_is_kind_of(object, rb_cSet))) return convert_container(object, false);
  return wrap(ruby_, object);
}

Value Exporter::convert_marker(VALUE object) {
  const VALUE klass = rb_obj_class(object);
  if (klass == glue().tuple_marker || klass == glue().slice_marker) {
    const Form form = klass == glue().tuple_marker ? Form::tuple : Form::slice;
    return Value::list(items_of(RSTRUCT_GET(object, 0))).in_form(form);
  }
  if (klass != glue().ref_marker) return wrap(ruby_, object);
  const VALUE marked = RSTRUCT_GET(object, 0);
  if (RTEST(rb_obj_is_kind_of(marked, rb_cTime))) return Value::pinned(wrap(ruby_, marked));
  const Value live = from_ruby(ruby_, marked, Pass::live);
  return live.is(Value::Type::object) ? Value::pinned(live.as_object()) : live;
}

std::vector<Value> Exporter::items_of(VALUE array) {
  copier_.charge(RARRAY_LEN(array));
  std::vector<Value> items;
  items.reserve(RARRAY_LEN(array));
  for (long index = 0; index < RARRAY_LEN(array); ++index) items.push_back(convert(RARRAY_AREF(array, index)));
  RB_GC_GUARD(array);
  return items;
}

std::vector<Entry> Exporter::entries_of(VALUE hash) {
  const std::size_t size = RHASH_SIZE(hash);
  copier_.charge(size);
  std::vector<Entry> entries;
  entries.reserve(size);
  KeyKinds kinds;
  each_pair(ruby_, hash, size, [&](VALUE key, VALUE value) {
    kinds.add(key);
    add_entry(entries, [&] { return convert_key(key); }, [&] { return convert(value); });
  });
  if (kinds.may_collide(ruby_, hash, entries)) refuse_equal_keys(entries);
  return entries;
}

Value any_from_ruby(InRuby& ruby, VALUE object, Pass pass) {
  if (!replaces_value(pass)) return Exporter(ruby, pass).convert_last(object);
  if (pass == Pass::discard) return {};
  return pass == Pass::display ? display_of(ruby, object) : bundle_for(ruby, object);
}

std::optional<Value> found_in_ruby(InRuby& ruby, VALUE object, Pass pass) {
  if (object == glue().missing) return std::nullopt;
  return from_ruby(ruby, object, pass);
}

std::string_view bytes_of(VALUE string) { return {RSTRING_PTR(string), static_cast<std::size_t>(RSTRING_LEN(string))}; }

std::vector<std::string> names_from(InRuby& ruby, VALUE names) {
  std::vector<std::string> texts;
  for (const Value& name : Exporter(ruby, Pass::live).items_of(names)) {
    if (name.is(Value::Type::string)) texts.push_back(name.as_string());
  }
  return texts;
}

}  // namespace koine::ruby
