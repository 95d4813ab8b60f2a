#include "engines/ruby/members.h"

#include <ruby/encoding.h>

#include <unordered_map>

#include "engines/common/names.h"
#include "engines/ruby/convert.h"
#include "engines/ruby/runtime.h"
#include "kobject/text.h"

namespace koine::ruby {
namespace {

struct AttributeNames {
  ID reader;
  ID writer;
};

/// Empty where no method can have that name. So the table holds only names that Ruby keeps anyway.
std::optional<AttributeNames> attribute_names(const std::string& key) {
  static auto& known = *new std::unordered_map<std::string, AttributeNames>;
  if (const auto found = known.find(key); found != known.end()) return found->second;
  // The glue hides Kernel's `then`, and other text need not be valid in a Symbol.
  if (key == "then" || !is_ascii(key)) return std::nullopt;
  const ID reader = rb_check_id_cstr(key.data(), static_cast<long>(key.size()), rb_usascii_encoding());
  if (reader == 0) return std::nullopt;
  const std::string writer = key + '=';
  const AttributeNames names{.reader = reader, .writer = rb_intern2(writer.data(), static_cast<long>(writer.size()))};
  known.emplace(key, names);
  return names;
}

/// Guarded by the GVL.
auto& named_attributes = *new NativeNames<std::optional<AttributeNames>>;

// The flags of rb_method_boundp. Only the last tells a protected method, and it also heeds the caller's refinements.
constexpr int of_any_visibility = 0;
constexpr int not_private = 1;
constexpr int as_respond_to = 3;

bool is_public(VALUE klass, ID name) {
  return rb_method_boundp(klass, name, not_private) == 1 && rb_method_boundp(klass, name, as_respond_to) == 1;
}

/// May jump.
bool surely_lacks(VALUE object, ID name) {
  const ID fallback = rb_intern("respond_to_missing?");
  return rb_method_boundp(CLASS_OF(object), name, of_any_visibility) == 0 &&
         rb_method_boundp(CLASS_OF(object), fallback, of_any_visibility) == 1 &&
         !RTEST(rb_funcall(object, fallback, 2, ID2SYM(name), Qfalse));
}

/// Qundef where the glue has to be asked. May jump.
VALUE read_member(VALUE object, AttributeNames names, VALUE known_method) {
  const VALUE klass = CLASS_OF(object);
  if (!is_public(klass, names.reader)) return Qundef;
  // It is -1 for a method that some refinement covers.
  const int arity = rb_mod_method_arity(klass, names.reader);
  const auto read = [&] { return rb_funcallv(object, names.reader, 0, nullptr); };
  if (arity == 0 && is_public(klass, names.writer)) return read();
  if (arity != 0 && NIL_P(known_method)) return Qundef;
  const VALUE method = rb_obj_method(object, ID2SYM(names.reader));
  if (!NIL_P(known_method) && RTEST(rb_funcall(known_method, rb_intern("=="), 1, method))) {
    return (arity != 0 && arity != -1) || surely_lacks(object, names.writer) ? known_method : Qundef;
  }
  const bool is_reader =
      arity == 0 && RTEST(rb_funcall(glue().object_owner, rb_intern("accessor?"), 2, method, Qfalse));
  return is_reader ? read() : Qundef;
}

}  // namespace

bool has_ordinary_members(VALUE object) { return RB_TYPE_P(object, T_OBJECT) && !is_a(object, rb_eException); }

std::optional<VALUE> evident_member(InRuby& ruby, VALUE object, const Value& key, VALUE known_method) {
  const auto look_up = [&] { return attribute_names(key.as_string()); };
  const auto names = key.name() != nullptr ? named_attributes.find(*key.name(), look_up) : look_up();
  if (!names) return std::nullopt;
  const VALUE found = protect(ruby, [&] { return read_member(object, *names, known_method); });
  if (found == Qundef) return std::nullopt;
  return found;
}

}  // namespace koine::ruby
