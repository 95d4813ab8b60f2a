#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "protocol/method_spec.h"
#include "protocol/names.h"

namespace koine {

struct Param {
  /// Until a Params has checked it, this points into the message.
  std::string_view name;
  Value json{};
};

/// A request's parameters, checked against its method, which outlives them. An optional one that is null counts as
/// absent, unless its type is `value`.
class Params {
 public:
  Params() = default;
  /// Both throw RpcError, naming a parameter that is unknown, repeated, missing or of the wrong type.
  Params(const MethodSpec& method, std::vector<Param> given);
  /// This one moves the values out of the map.
  Params(const MethodSpec& method, const Value& json);

  /// As JSON, with its tags unread; null where it is absent. Inlined, it compares a literal name as a number.
  [[nodiscard, gnu::always_inline]] const Value* find(std::string_view name) const {
    if ((marks_ & mark_of(name)) == 0) return nullptr;
    for (const Param& param : given_) {
      if (is_same_name(param.name, name)) return &param.json;
    }
    return nullptr;
  }
  [[nodiscard]] const std::vector<Param>& all() const { return given_; }
  /// A new map of them all.
  [[nodiscard]] Value json() const;
  [[nodiscard, gnu::always_inline]] bool has(std::string_view name) const { return find(name) != nullptr; }
  [[nodiscard, gnu::always_inline]] std::string_view string(std::string_view name,
                                                            std::string_view otherwise = {}) const {
    const Value* found = find(name);
    return found == nullptr ? otherwise : found->as_string();
  }
  [[nodiscard, gnu::always_inline]] std::int64_t count(std::string_view name, std::int64_t otherwise) const {
    const Value* found = find(name);
    return found == nullptr ? otherwise : found->as_integer();
  }
  [[nodiscard, gnu::always_inline]] bool boolean(std::string_view name, bool otherwise) const {
    const Value* found = find(name);
    return found == nullptr ? otherwise : found->as_boolean();
  }

 private:
  static constexpr std::uint64_t mark_of(std::string_view name) {
    return name.empty() ? 1 : std::uint64_t{1} << (((5 * name.size()) + static_cast<unsigned char>(name[0])) % 64);
  }

  std::vector<Param> given_;
  /// A bit for each name that is given. Most that are asked for are not, and this says so with no search.
  std::uint64_t marks_ = 0;
};

}  // namespace koine
