#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "engines/js/in_js.h"
#include "kobject/text.h"

// Reads V8's heap in place, which is tens of times quicker than its API. An address is good until V8 next allocates.
// The offsets are those that V8 exports for debuggers, and glue/node/internals.js tries them out.

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
extern "C" int v8dbg_class_HeapNumber__value__double;
extern "C" int v8dbg_class_JSObject__elements__Object;
extern "C" int v8dbg_class_JSReceiver__raw_properties_or_hash__Tagged_Object_;
extern "C" int v8dbg_class_SeqOneByteString__chars__char;
extern "C" int v8dbg_class_String__length__int32_t;
extern "C" int v8dbg_type_FixedArray__FIXED_ARRAY_TYPE;
extern "C" int v8dbg_type_FixedDoubleArray__FIXED_DOUBLE_ARRAY_TYPE;
extern "C" int v8dbg_type_HeapNumber__HEAP_NUMBER_TYPE;
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
#pragma GCC visibility pop

namespace koine::js {

using v8::internal::Address;
using v8::internal::Internals;

/// A handle that lasts only while `address` does, and that the collector does not know.
inline Handle borrow_handle(const Address& address) { return std::bit_cast<Handle>(&address); }
inline Handle new_handle(const InJs& js, Address address) { return Handle::New(js.isolate(), borrow_handle(address)); }

inline bool is_root(const InJs& js, Address value, int index) {
  return value == Internals::GetRoot(js.isolate(), index);
}

/// The store of an object's indices.
inline Address elements_of(Address object) {
  return Internals::ReadTaggedPointerField(object, v8dbg_class_JSObject__elements__Object);
}

/// The store of the members that an object has no room for itself.
inline Address outer_members_of(Address object) {
  return Internals::ReadTaggedPointerField(object, v8dbg_class_JSReceiver__raw_properties_or_hash__Tagged_Object_);
}

/// Of either store, where it is no dictionary.
template <class Item>
Item item_in(Address store, std::size_t index) {
  return Internals::ReadRawField<Item>(store + index * sizeof(Item), Internals::kFixedArrayHeaderSize);
}

inline double boxed_number(Address box) {
  return Internals::ReadRawField<double>(box, v8dbg_class_HeapNumber__value__double);
}

/// Empty for a string that is long, in pieces or past ASCII, and for any other heap object.
inline std::optional<std::string_view> short_ascii_of(Address value) {
  constexpr int sequential_one_byte = Internals::kStringEncodingMask;
  /// V8's own encoder is slow to start, and quicker from here on.
  constexpr std::uint32_t longest = 256;
  const int type = Internals::GetInstanceType(value);
  if (type >= Internals::kFirstNonstringType ||
      (type & Internals::kStringRepresentationAndEncodingMask) != sequential_one_byte) {
    return std::nullopt;
  }
  const auto length = Internals::ReadRawField<std::uint32_t>(value, v8dbg_class_String__length__int32_t);
  if (length > longest) return std::nullopt;
  const Address start = value - v8::internal::kHeapObjectTag + v8dbg_class_SeqOneByteString__chars__char;
  const std::string_view text(reinterpret_cast<const char*>(start), length);
  return is_ascii(text) ? std::optional(text) : std::nullopt;
}

}  // namespace koine::js
