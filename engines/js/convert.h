#pragma once

#include <span>
#include <vector>

#include "engines/common/convert.h"
#include "engines/js/attachment.h"

namespace koine::js {

/// What `koine.ref`, `koine.kwargs` and `koine.block` make. Its companion is the marked value, or for keywords
/// an array of names and values in turn.
struct Marker final : Attachment {
  enum class Role : std::uint8_t { ref, keywords, block };

  explicit Marker(Role its_role) : role(its_role) {}

  Role role;
};

Handle to_js(InJs& js, const Value& value);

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

/// For `from_js` alone.
Value any_from_js(InJs& js, Handle value, Pass pass);
/// May give up the lock, to ask the owner of a proxy for its display text.
inline Value from_js(InJs& js, Handle value, Pass pass) {
  if (is_small_integer(value) && !replaces_value(pass)) return v8::internal::Internals::SmiValue(address_of(value));
  return any_from_js(js, value, pass);
}
/// Converts `values` as one copy, so that the parts which they share stay shared.
void from_js(InJs& js, std::span<Handle> values, Pass pass, std::span<Value> results);
/// The items of an array that the glue made, each live.
std::vector<Value> items_from_js(InJs& js, Handle array);

/// The KObject for an object or a symbol: its own if it is a proxy. A function that is no class is bound to `receiver`.
Ref wrap(InJs& js, Handle value, Handle receiver = {});

}  // namespace koine::js
