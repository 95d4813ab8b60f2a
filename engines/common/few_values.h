#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>

#include "kobject/value.h"

namespace koine {

/// The first few arguments of a call. They need no allocation, and the room that is not used costs nothing.
class FewValues {
 public:
  static constexpr std::size_t capacity = 6;

  FewValues() {}
  FewValues(FewValues&& other) noexcept {
    for (Value& value : other.values()) add([&] { return std::move(value); });
  }
  FewValues& operator=(FewValues&&) = delete;
  ~FewValues() { std::destroy_n(items.data(), count_); }

  /// Expects room. What `make` gives is made in its place.
  template <class Make>
  void add(const Make& make) {
    new (items.data() + count_) Value(make());
    ++count_;
  }

  [[nodiscard]] bool is_full() const { return count_ == capacity; }
  [[nodiscard]] std::span<Value> values() { return {items.data(), count_}; }
  [[nodiscard]] std::span<const Value> values() const { return {items.data(), count_}; }

 private:
  union {
    std::array<Value, capacity> items;
  };
  std::size_t count_ = 0;
};

}  // namespace koine
