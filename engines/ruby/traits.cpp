#include "engines/ruby/traits.h"

#include <algorithm>
#include <array>

#include "engines/ruby/convert.h"
#include "engines/ruby/runtime.h"

namespace koine::ruby {
namespace {

/// How many parts of an object are weighed; the rest are taken to be like them.
constexpr std::size_t sample_size = 16;
constexpr std::size_t bytes_per_pair = 3 * sizeof(VALUE);

/// The thread that reads an `each` for another language, whose collector alone can tell that the reader has left.
constexpr std::size_t bytes_per_thread = std::size_t{1} << 20;

bool has_public_method(VALUE object, ID name) { return rb_method_boundp(CLASS_OF(object), name, 1) == 1; }

bool is_error_class(VALUE klass) {
  return RTEST(rb_class_inherited_p(klass, rb_eException)) || RTEST(rb_class_inherited_p(klass, glue().derived_error));
}

std::size_t own_weight(VALUE object) {
  switch (rb_type(object)) {
    case T_STRING:
      return RSTRING_LEN(object);
    case T_ARRAY:
      return RARRAY_LEN(object) * sizeof(VALUE);
    case T_HASH:
      return RHASH_SIZE(object) * bytes_per_pair;
    default:
      return 0;
  }
}

struct Sample {
  std::size_t count = 0;
  std::size_t bytes = 0;

  static int add(VALUE /*key*/, VALUE part, VALUE address) {
    auto& self = *reinterpret_cast<Sample*>(address);
    self.bytes += own_weight(part);
    return ++self.count < sample_size ? ST_CONTINUE : ST_STOP;
  }
};

/// An estimate from the object and what it holds directly.
std::size_t weight_of(VALUE object) {
  Sample sample;
  const auto address = reinterpret_cast<VALUE>(&sample);
  std::size_t parts = 0;
  if (RB_TYPE_P(object, T_ARRAY)) {
    parts = RARRAY_LEN(object);
    for (std::size_t index = 0; index < std::min(parts, sample_size); ++index) {
      Sample::add(Qnil, RARRAY_AREF(object, index), address);
    }
  } else if (RB_TYPE_P(object, T_HASH)) {
    parts = RHASH_SIZE(object);
    rb_hash_foreach(object, Sample::add, address);
  } else if (RB_TYPE_P(object, T_STRUCT)) {
    parts = RSTRUCT_LEN(object);
    for (std::size_t index = 0; index < std::min(parts, sample_size); ++index) {
      Sample::add(Qnil, RSTRUCT_GET(object, static_cast<int>(index)), address);
    }
  } else if (RB_TYPE_P(object, T_OBJECT)) {
    parts = rb_ivar_count(object);
    rb_ivar_foreach(object, Sample::add, address);
  }
  return own_weight(object) + (sample.count == 0 ? 0 : sample.bytes / sample.count * parts);
}

/// By name, since most are of libraries that may never load.
koine::Role role_of_instance(VALUE object) {
  using enum koine::Role;
  using Named = std::pair<std::string_view, koine::Role>;
  static constexpr auto roles = std::to_array<Named>({{"BasicSocket", socket},
                                                      {"IO", file},
                                                      {"StringIO", file},
                                                      {"Tempfile", file},
                                                      {"Zlib::GzipFile", file},
                                                      {"BigDecimal", decimal},
                                                      {"Rational", fraction}});
  for (VALUE klass = rb_obj_class(object); klass != rb_cObject && !NIL_P(klass); klass = rb_class_superclass(klass)) {
    const VALUE name = rb_mod_name(klass);
    if (NIL_P(name)) continue;
    const auto* const found = std::ranges::find(roles, bytes_of(name), &Named::first);
    if (found != roles.end()) return found->second;
  }
  return has_public_method(object, rb_intern("to_path")) ? path : none;
}

}  // namespace

Traits traits_of(VALUE object) {
  if (RTEST(rb_obj_is_proc(object)) || RTEST(rb_obj_is_method(object))) {
    return {.kind = is_a(object, rb_cUnboundMethod) ? Kind::object : Kind::function};
  }
  Traits traits{.iterable = has_public_method(object, rb_intern("each")), .weight = weight_of(object)};
  if (RB_TYPE_P(object, T_ARRAY) || RB_TYPE_P(object, T_HASH)) {
    traits.kind = RB_TYPE_P(object, T_ARRAY) ? Kind::list : Kind::map;
    traits.plain = rb_obj_class(object) == rb_cArray || rb_obj_class(object) == rb_cHash;
  } else if (RB_TYPE_P(object, T_CLASS)) {
    traits.kind = Kind::function;
    traits.is_class = true;
    if (is_error_class(object)) traits.role = koine::Role::error_class;
  } else {
    traits.role = role_of_instance(object);
    traits.callable = has_public_method(object, rb_intern("call"));
    traits.iterator = is_a(object, glue().cursor) || is_a(object, rb_cEnumerator);
    if (is_a(object, glue().each_cursor) || is_a(object, rb_cEnumerator)) traits.weight += bytes_per_thread;
  }
  return traits;
}

std::string type_name_of(VALUE object) {
  VALUE klass = rb_obj_class(object);
  while (NIL_P(rb_mod_name(klass))) klass = rb_class_superclass(klass);
  return std::string(bytes_of(rb_mod_name(klass)));
}

}  // namespace koine::ruby
