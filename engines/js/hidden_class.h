#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <vector>

#include "engines/js/in_js.h"

// What V8 exports for debuggers. glue/node/internals.js tries it out.
#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
extern "C" int v8dbg_class_JSObject__elements__Object;
extern "C" int v8dbg_class_Map__bit_field3__int;
extern "C" int v8dbg_bit_field3_is_dictionary_map_shift;
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
#pragma GCC visibility pop

namespace koine::js {

/// Numbers V8's hidden classes. Objects with one number have the same prototype, and the same keys with the same
/// attributes. No number is given twice, though a class may get a new one. Needs the lock, and is never destroyed.
class HiddenClasses {
 public:
  static HiddenClasses& instance(const InJs& js) {
    static auto& only = *new HiddenClasses(js);
    return only;
  }

  /// Whether it is an Array with no holes, accessors or members of its own.
  [[nodiscard]] bool is_plain_array(const InJs& js, Handle object) const {
    return std::ranges::any_of(plain_arrays_, [&](const v8::Eternal<v8::Value>& example) {
      return Internals::LoadMap(address_of(example.Get(js.isolate()))) == Internals::LoadMap(address_of(object));
    });
  }

  /// Each is a literal with one kind of items.
  void add_plain_array(const InJs& js, Handle example) { plain_arrays_.emplace_back(js.isolate(), example); }

  /// Zero where the class does not tell all: for a dictionary, an object with indices, or any but an ordinary object.
  std::int64_t number_of(Handle value) {
    const Address object = address_of(value);
    if (is_small_integer(value) || Internals::GetInstanceType(object) != Internals::kJSObjectType) return 0;
    const Address hidden_class = Internals::LoadMap(object);
    const auto bits = Internals::ReadRawField<std::uint32_t>(hidden_class, v8dbg_class_Map__bit_field3__int);
    if ((bits >> v8dbg_bit_field3_is_dictionary_map_shift & 1U) != 0 || elements_of(object) != no_elements_) return 0;
    const auto [known, is_new] = numbers_.try_emplace(hidden_class, latest_ + 1);
    if (is_new) ++latest_;
    return known->second;
  }

 private:
  using Address = v8::internal::Address;
  using Internals = v8::internal::Internals;

  explicit HiddenClasses(const InJs& js) : no_elements_(elements_of(address_of(v8::Object::New(js.isolate())))) {
    // Only a full collection moves or frees them.
    const auto forget = [](v8::Isolate* /*isolate*/, v8::GCType /*type*/, v8::GCCallbackFlags /*flags*/, void* self) {
      static_cast<HiddenClasses*>(self)->numbers_.clear();
    };
    js.isolate()->AddGCEpilogueCallback(forget, this, v8::kGCTypeMarkSweepCompact);
  }

  static Address elements_of(Address object) {
    return Internals::ReadTaggedPointerField(object, v8dbg_class_JSObject__elements__Object);
  }

  /// In the part of the heap that never moves.
  Address no_elements_;
  boost::unordered_flat_map<Address, std::int64_t> numbers_;
  std::vector<v8::Eternal<v8::Value>> plain_arrays_;
  std::int64_t latest_ = 0;
};

}  // namespace koine::js
