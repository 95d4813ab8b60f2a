#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <vector>

#include "engines/js/heap_layout.h"
#include "kobject/value.h"

namespace koine::js {

/// Where the members lie in each literal of one hidden class. All are named, enumerable data.
struct RecordLayout {
  std::vector<Value> keys;
  /// The first so many lie in the object itself, from this offset on.
  std::size_t inner_count = 0;
  int inner_start = 0;
  std::size_t uses = 0;

  [[nodiscard]] Address member_of(Address object, std::size_t index) const {
    if (index >= inner_count) return item_in<Address>(outer_members_of(object), index - inner_count);
    return Internals::ReadTaggedPointerField(object + index * sizeof(Address), inner_start);
  }
};

/// What V8's hidden classes tell of objects. It allocates nothing in V8's heap, needs the lock, and is never destroyed.
class HiddenClasses {
 public:
  /// At the engine's start.
  static void prepare(const InJs& js) { only = new HiddenClasses(js); }
  static HiddenClasses& instance() { return *only; }

  /// Null for any but such a literal. Good until the next call or collection.
  RecordLayout* layout_of(const InJs& js, Address object) {
    if (Internals::GetInstanceType(object) != Internals::kJSObjectType || elements_of(object) != no_elements_)
      return nullptr;
    const Address hidden_class = Internals::LoadMap(object);
    return hidden_class == latest_class_ ? latest_layout_ : find_layout(js, hidden_class);
  }

  /// Whether it is an Array of this realm, of no subclass, and with no members of its own.
  [[nodiscard]] bool is_plain_array(const InJs& js, Address object) const;

  /// Objects stay where they are for as long as this does not change.
  [[nodiscard]] std::size_t collections() const { return collections_; }

 private:
  explicit HiddenClasses(const InJs& js);

  RecordLayout* find_layout(const InJs& js, Address hidden_class);
  [[nodiscard]] std::optional<RecordLayout> read_layout(const InJs& js, Address hidden_class) const;
  void forget_layouts();

  static inline HiddenClasses* only = nullptr;

  /// In the part of the heap that never moves.
  Address no_elements_;
  v8::Eternal<v8::Value> object_prototype_;
  v8::Eternal<v8::Value> array_prototype_;
  boost::unordered_flat_map<Address, std::optional<RecordLayout>> layouts_;
  std::size_t known_keys_ = 0;
  Address latest_class_ = 0;
  RecordLayout* latest_layout_ = nullptr;
  std::size_t collections_ = 0;
};

}  // namespace koine::js
