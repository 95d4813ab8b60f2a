#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <unordered_map>

#include "engines/common/few_values.h"
#include "kobject/copier.h"

namespace koine {

/// How far an exception's chain of causes is followed.
inline constexpr int most_causes = 32;

/// For a language in which a little memory can stand for many items. A Value takes several times an item's room on the
/// wire, so counting bytes would refuse too late.
inline std::size_t most_copied_items() { return copy_limits().result_bytes / 8; }

inline bool is_list_or_map(const KObject& object) { return object.kind() == Kind::list || object.kind() == Kind::map; }
inline bool is_daemons(const KObject& object) { return object.language() == "koine"; }

inline bool has_only_string_keys(std::span<const Entry> entries) {
  return std::ranges::all_of(entries, [](const Entry& entry) { return entry.first.is(Value::Type::string); });
}

inline Pass pass_for_calling(const KObject& callee) { return callee.traits().live_arguments ? Pass::live : Pass::copy; }

/// The registry copies what it stores, so copying at once saves it a crossing.
inline Pass pass_for_storing(const KObject& target) {
  return is_daemons(target) && is_list_or_map(target) ? Pass::copy : Pass::live;
}

/// The contents of a revision of `container`, with a map's pairs made a map.
Value contents_as_container(const KObject& container, const Value& contents);

/// For each item that `edit` puts in, its index in the list if it only moves. Such an item must stay the object that it
/// was, which a trip through a Value would not ensure.
std::vector<std::optional<std::size_t>> former_indices(const ListEdit& edit);

/// Stands for what `make` gives, which is called only as the Value is constructed.
template <class Make>
struct MadeValue {
  const Make& make;
  operator Value() const { return make(); }
};

template <class Make>
void add_item(std::vector<Value>& items, const Make& make) {
  items.emplace_back(MadeValue<Make>{make});
}

/// Adds what the two give, in that order. They are made in place, since to move a string costs as much as to make it.
template <class MakeKey, class MakeValue>
void add_entry(std::vector<Entry>& entries, const MakeKey& make_key, const MakeValue& make_value) {
  entries.emplace_back(MadeValue<MakeKey>{make_key}, MadeValue<MakeValue>{make_value});
}

/// What one copy into a language has made of the lists and maps that are `repeated`, by their addresses. Most copies
/// have none, and pay for none.
template <class Native>
class RepeatedParts {
 public:
  /// Null where it has not been made.
  [[nodiscard]] const Native* find(const void* address) const {
    if (!made_) return nullptr;
    const auto known = made_->find(address);
    return known == made_->end() ? nullptr : &known->second;
  }

  template <class Container>
  [[nodiscard]] const Native* copy_of(const Container& container) const {
    return container.repeated ? find(&container) : nullptr;
  }

  void add(const void* address, Native copy) {
    if (!made_) made_ = std::make_unique<Table>();
    made_->emplace(address, std::move(copy));
  }

 private:
  using Table = std::unordered_map<const void*, Native>;

  std::unique_ptr<Table> made_;
};

/// Owns the converted arguments of a call abroad. The first few need no allocation.
class CallArguments {
 public:
  explicit CallArguments(std::size_t expected) {
    if (expected > FewValues::capacity) many_.reserve(expected);
  }

  /// Adds what `convert` gives, which need then not be moved.
  template <class Convert>
  [[gnu::always_inline]] void add_result_of(const Convert& convert) {
    few_.is_full() ? add_to_many(convert()) : few_.add(convert);
  }

  void add(Value argument) {
    add_result_of([&] { return std::move(argument); });
  }

  [[nodiscard]] Call call(const Ref& receiver = {}) const {
    const std::span<const Value> arguments = many_.empty() ? few_.values() : std::span(many_);
    return {.arguments = arguments,
            .keywords = keywords,
            .block = block,
            .receiver = receiver,
            .drops_surplus = drops_surplus};
  }

  std::vector<Entry> keywords;
  Ref block;
  bool drops_surplus = false;

 private:
  void add_to_many(Value argument);

  FewValues few_;
  std::vector<Value> many_;
};

}  // namespace koine
