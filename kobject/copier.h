#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "kobject/function_ref.h"
#include "kobject/kobject.h"

namespace koine {

struct CopyLimits {
  std::size_t nesting = 256;
  std::size_t result_bytes = std::size_t{256} << 20U;
};

/// Set once, before any engine starts.
CopyLimits& copy_limits();

/// The bookkeeping of one copy out of a language: shared parts, cycles, depth, size and stops.
/// Use one for all the arguments of a call. An identity is any number that names one native container
/// for as long as the Copier lives.
///
///     if (auto known = copier.recall(id)) return *known;
///     if (copier.must_stay_live(id)) return Value::pinned(wrap(object));
///     Value list = Value::list();
///     copier.open_in_place(id, list);
///     ...fill list.as_list().items...
///     copier.close(id);
class Copier {
 public:
  /// For a container that is known to have a single reference, and so needs no record.
  static constexpr std::uintptr_t unshared = 0;

  explicit Copier(Pass pass) : pass_(pass) {}

  [[nodiscard]] Pass pass() const { return pass_; }
  [[nodiscard]] bool copies_plain_data() const { return pass_ == Pass::copy || copies_subclasses(); }
  [[nodiscard]] bool copies_subclasses() const { return pass_ == Pass::deep || pass_ == Pass::wire; }

  /// Says that nothing will be copied after this container. It then needs no record, unless it holds another.
  void expect_last(std::uintptr_t identity) { last_ = identity; }
  [[nodiscard]] bool is_last(std::uintptr_t identity) const { return identity == last_ && depth_ == 0; }

  /// The copy already made of this container, or a back reference to the one being made.
  std::optional<Value> recall(std::uintptr_t identity) {
    return seen_.empty() && unrecorded_ == nullptr ? std::nullopt : find_copy(identity);
  }
  /// On the wire: it is inside itself, or past the nesting limit.
  [[nodiscard]] bool must_stay_live(std::uintptr_t identity) const {
    return pass_ == Pass::wire && is_open_or_too_deep(identity);
  }
  /// `container` must stay where it is until `close`. Throws where the data is too deep to copy.
  void open_in_place(std::uintptr_t identity, const Value& container) {
    if (!is_last(identity) || identity == unshared) return descend(identity, container);
    depth_ = 1;
    unrecorded_ = &container;
  }
  /// For modules that were written before `open_in_place`.
  Value open(std::uintptr_t identity, Value container);
  void close(std::uintptr_t identity) {
    if (--depth_ == 0 && std::exchange(unrecorded_, nullptr) != nullptr) return;
    if (identity != unshared) note_closed(identity);
  }
  /// Records a copy under one more identity, as still being made or as done.
  void alias(std::uintptr_t identity, const Value& container, bool open);

  /// For a language whose containers move: `identity_at` gives the present identity of each that has been recorded, by
  /// its place in their order.
  void reidentify(FunctionRef<std::uintptr_t(std::size_t)> identity_at);

  /// Counts a string's bytes, or a container's items, before they are copied. Throws past the result limit
  /// on the wire, and on a stop.
  void charge(std::size_t bytes) {
    charged_ += bytes;
    if (charged_ >= next_check_) check();
  }

 private:
  static constexpr std::size_t check_interval = std::size_t{1} << 16U;

  struct Seen {
    std::uintptr_t identity;
    Value copy;
    bool open;
  };

  std::optional<Value> find_copy(std::uintptr_t identity);
  [[nodiscard]] bool is_open_or_too_deep(std::uintptr_t identity) const;
  void descend(std::uintptr_t identity, const Value& container);
  void note_closed(std::uintptr_t identity);
  void record_last();
  void check();
  void fill_slots(std::size_t count);
  /// The slot of that identity, or the empty one where it would go. Expects some slots.
  [[nodiscard]] std::size_t slot_of(std::uintptr_t identity) const;
  /// One more than its index in `seen_`, or zero.
  [[nodiscard]] std::size_t position_of(std::uintptr_t identity) const;

  Pass pass_;
  std::size_t depth_ = 0;
  std::size_t charged_ = 0;
  std::size_t next_check_ = check_interval;
  std::uintptr_t last_ = unshared;
  /// The copy of `last_`, while it is open and not in `seen_`.
  const Value* unrecorded_ = nullptr;
  // An open-addressing table, since a node for each container cost a third of a large copy.
  std::vector<Seen> seen_;
  /// Each is one more than an index into `seen_`, or zero. Their number is a power of two, or none for a small copy.
  std::vector<std::uint32_t> slots_;
};

/// Replaces the live lists and maps in `value` with copies, whichever languages own them. Pinned ones stay.
/// `pass` is `copy`, `deep` or `wire`.
Value expand(const Value& value, Pass pass);

/// `value`, which is live or a copy already, as `pass` would have handed it over.
Value pass_on(const Value& value, Pass pass);

}  // namespace koine
