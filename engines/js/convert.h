#pragma once

#include <bit>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "engines/common/convert.h"
#include "engines/js/attachment.h"
#include "engines/js/heap_layout.h"

namespace koine::js {

/// What `koine.ref`, `koine.kwargs` and `koine.block` make. Its companion is the marked value, or for keywords
/// an array of names and values in turn.
struct Marker final : Attachment {
  enum class Role : std::uint8_t { ref, keywords, block };

  explicit Marker(Role its_role) : role(its_role) {}

  Role role;
};

inline bool is_int32(const Value& value) {
  return value.is(Value::Type::integer) && std::in_range<std::int32_t>(value.as_integer());
}
inline Handle int32_to_js(InJs& js, const Value& value) {
  static_assert(v8::internal::SmiValuesAre32Bits());
  return new_handle(js, Internals::IntegralToSmi(static_cast<std::int32_t>(value.as_integer())));
}

/// For `to_js` alone.
Handle any_to_js(InJs& js, const Value& value);
inline Handle to_js(InJs& js, const Value& value) {
  return is_int32(value) ? int32_to_js(js, value) : any_to_js(js, value);
}

/// As `to_js`, but a string is internalized.
Handle key_to_js(InJs& js, const Value& key);

/// The arguments of a call as JavaScript takes them: the keywords as an object, and the block last.
class IncomingCall {
 public:
  IncomingCall(InJs& js, const Call& call);

  [[nodiscard]] std::span<Handle> handles() const { return handles_; }

 private:
  static constexpr std::size_t without_allocation = 8;

  std::array<Handle, without_allocation> few_;
  std::optional<v8::LocalVector<v8::Value>> many_;
  std::span<Handle> handles_;
};

inline constexpr std::size_t most_items_between_languages = std::size_t{1} << 27U;

inline Value number_from_js(double number) {
  constexpr double max_safe_real = 9'007'199'254'740'991;
  const auto whole = std::abs(number) <= max_safe_real ? static_cast<std::int64_t>(number) : 0;
  // By their bits, so that -0 stays a float.
  if (std::bit_cast<std::uint64_t>(static_cast<double>(whole)) == std::bit_cast<std::uint64_t>(number)) return whole;
  return number;
}

/// `value` with no container copied.
Value leaf_from_js(InJs& js, Handle value);
/// For `from_js` alone.
Value any_from_js(InJs& js, Handle value, Pass pass);
/// May give up the lock, to ask the owner of a proxy for its display text.
inline Value from_js(InJs& js, Handle value, Pass pass) {
  if (is_small_integer(value) && !replaces_value(pass)) return v8::internal::Internals::SmiValue(address_of(value));
  return any_from_js(js, value, pass);
}
/// For a property's key, and live.
Value key_from_js(InJs& js, Handle key);
/// The items of an array that the glue made, each live.
std::vector<Value> items_from_js(InJs& js, Handle array);

/// The KObject for an object or a symbol: its own if it is a proxy. A function that is no class is bound to `receiver`.
Ref wrap(InJs& js, Handle value, Handle receiver = {});

}  // namespace koine::js
