#include "kobject/copier.h"

#include <algorithm>
#include <cstdlib>
#include <unordered_map>
#include <unordered_set>

#include "kobject/activity_frame.h"
#include "kobject/bundle.h"

namespace koine {
namespace {

using Type = Value::Type;

/// Between languages nothing can stand in for the deep part, so more depth is allowed than on the wire.
constexpr std::size_t depth_allowance = 4;
/// So many containers are sooner searched than put in a table.
constexpr std::size_t most_without_table = 8;

bool& repeated_flag(const Value& container) {
  return container.is(Type::list) ? container.as_list().repeated : container.as_map().repeated;
}

bool is_container(const Value& value) { return value.is(Type::list) || value.is(Type::map); }

std::uintptr_t identity_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

/// glibc keeps twice as much freed memory as the largest block that it has unmapped, and gives the rest back. A copy is
/// many small blocks, so without this each large one would fault all its pages in again.
void announce_to_allocator(std::size_t bytes) {
  constexpr std::size_t largest_that_counts = std::size_t{31} << 20U;
  if (bytes > 2 * largest_that_counts) return;
  void* volatile block = std::malloc(std::min(bytes, largest_that_counts));
  std::free(block);
}

bool may_expand(const Value& value, Pass pass) {
  if (!value.is(Type::object) || value.is_pinned()) return false;
  const Traits& traits = value.as_object()->traits();
  if (pass == Pass::copy) return traits.plain;
  // A set is an iterable object, and only its owner knows it for one.
  return traits.kind == Kind::list || traits.kind == Kind::map ||
         (traits.kind == Kind::object && traits.iterable && !traits.iterator);
}

class Expander {
 public:
  explicit Expander(Pass pass) : copier_(pass) {}

  Value expand(const Value& value) {
    std::unordered_set<const bool*> visited;
    return holds_live_data(value, visited) ? rebuild(value) : value;
  }

 private:
  bool holds_live_data(const Value& value, std::unordered_set<const bool*>& visited) const {
    if (!is_container(value)) return may_expand(value, copier_.pass());
    const bool& repeated = repeated_flag(value);
    if (value.is_back_reference() || (repeated && !visited.insert(&repeated).second)) return false;
    if (value.is(Type::list)) {
      for (const Value& item : value.as_list().items) {
        if (holds_live_data(item, visited)) return true;
      }
    } else {
      for (const auto& [key, item] : value.as_map().entries) {
        if (holds_live_data(item, visited)) return true;
      }
    }
    return false;
  }

  Value rebuild(const Value& value) {
    if (is_container(value)) return rebuild_container(value, Copier::unshared);
    if (!may_expand(value, copier_.pass())) return value;

    const Ref& object = value.as_object();
    const auto identity = identity_of(object.get());
    if (auto known = recall(identity)) return *known;
    if (copier_.must_stay_live(identity)) return Value::pinned(object);
    // Addresses serve as identities, so everything met stays alive.
    kept_.push_back(value);
    Value copy = kept_.emplace_back(object->pass(copier_.pass()));
    if (!is_container(copy)) return copy;
    // The whole value was one object: nothing else can refer to it.
    if (std::unordered_set<const bool*> visited; kept_.size() == 2 && depth_ == 0 && !holds_live_data(copy, visited)) {
      return copy;
    }
    return rebuild_container(copy, identity);
  }

  Value rebuild_container(const Value& source, std::uintptr_t object_identity) {
    const bool& repeated = repeated_flag(source);
    const auto identity = repeated ? identity_of(&repeated) : Copier::unshared;
    if (auto known = recall(identity)) return *known;

    Value copy = (source.is(Type::list) ? Value::list() : Value::map()).in_form(source.form());
    copier_.open_in_place(identity, copy);
    copier_.alias(object_identity, copy, true);
    const Extent before{.items = items_, .height = std::exchange(reach_, ++depth_)};
    count(source.is(Type::list) ? source.as_list().items.size() : source.as_map().entries.size());
    if (source.is(Type::list)) {
      copy.as_list().members = source.as_list().members;
      for (const Value& item : source.as_list().items) copy.as_list().items.push_back(rebuild(item));
    } else {
      for (const auto& [key, item] : source.as_map().entries) copy.as_map().entries.emplace_back(key, rebuild(item));
    }
    --depth_;
    if (repeated || object_identity != Copier::unshared) {
      extents_[&repeated_flag(copy)] = {.items = items_ - before.items, .height = reach_ - depth_};
    }
    reach_ = std::max(reach_, before.height);
    copier_.alias(object_identity, copy, false);
    copier_.close(identity);
    return copy;
  }

  /// Shared parts count wherever they stand. Owners could otherwise piece together more than any reader can walk.
  std::optional<Value> recall(std::uintptr_t identity) {
    auto known = copier_.recall(identity);
    if (!known || known->is_back_reference()) return known;
    const Extent extent = extents_.at(&repeated_flag(*known));
    reach_ = std::max(reach_, depth_ + extent.height);
    const std::size_t deepest = copy_limits().nesting * depth_allowance;
    if (reach_ > deepest) throw Error::past_limit("nesting of the data", deepest, "max-nesting, times 4");
    if (copier_.pass() == Pass::wire) count(extent.items);
    return known;
  }

  void count(std::size_t items) {
    items_ += items;
    copier_.charge(items);
  }

  struct Extent {
    std::size_t items;
    std::size_t height;
  };

  Copier copier_;
  std::vector<Value> kept_;
  std::unordered_map<const bool*, Extent> extents_;
  std::size_t items_ = 0;
  /// The greatest depth so far in the innermost open container.
  std::size_t reach_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

CopyLimits& copy_limits() {
  static CopyLimits limits;
  return limits;
}

std::size_t Copier::slot_of(std::uintptr_t identity) const {
  constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;
  const std::size_t mask = slots_.size() - 1;
  // Containers that follow one another in data mostly do in memory, so those of one page get neighbouring slots.
  const std::uintptr_t page = identity >> 12U;
  const std::uintptr_t place = (identity & 0xFFFU) >> 4U;
  std::size_t slot = ((page * golden_ratio >> 32U) + place) & mask;
  while (slots_[slot] != 0 && seen_[slots_[slot] - 1].identity != identity) slot = (slot + 1) & mask;
  return slot;
}

std::size_t Copier::position_of(std::uintptr_t identity) const {
  if (identity == unshared) return 0;
  if (!slots_.empty()) return slots_[slot_of(identity)];
  std::size_t position = seen_.size();
  while (position != 0 && seen_[position - 1].identity != identity) --position;
  return position;
}

void Copier::record_last() {
  if (const Value* const copy = std::exchange(unrecorded_, nullptr)) alias(last_, *copy, true);
}

std::optional<Value> Copier::find_copy(std::uintptr_t identity) {
  record_last();
  const std::size_t position = position_of(identity);
  if (position == 0) return std::nullopt;
  const Seen& seen = seen_[position - 1];
  if (seen.open) return pass_ == Pass::wire ? std::nullopt : std::optional(Value::back_reference(seen.copy));
  repeated_flag(seen.copy) = true;
  return seen.copy;
}

bool Copier::is_open_or_too_deep(std::uintptr_t identity) const {
  if (depth_ >= copy_limits().nesting || (unrecorded_ != nullptr && identity == last_)) return true;
  const std::size_t position = position_of(identity);
  return position != 0 && seen_[position - 1].open;
}

Value Copier::open(std::uintptr_t identity, Value container) {
  descend(identity, container);
  return container;
}

void Copier::descend(std::uintptr_t identity, const Value& container) {
  const std::size_t deepest = copy_limits().nesting * depth_allowance;
  if (++depth_ > deepest) throw Error::past_limit("nesting of the data", deepest, "max-nesting, times 4");
  alias(identity, container, true);
}

void Copier::note_closed(std::uintptr_t identity) { seen_.at(position_of(identity) - 1).open = false; }

void Copier::alias(std::uintptr_t identity, const Value& container, bool open) {
  if (identity == unshared) return;
  record_last();
  if (seen_.size() >= most_without_table && 2 * seen_.size() >= slots_.size()) {
    fill_slots(std::max(4 * most_without_table, 4 * slots_.size()));
    seen_.reserve(slots_.size() / 2);
  }
  if (const std::size_t position = position_of(identity); position != 0) {
    seen_[position - 1] = {.identity = identity, .copy = container, .open = open};
    return;
  }
  seen_.emplace_back(identity, container, open);
  if (!slots_.empty()) slots_[slot_of(identity)] = static_cast<std::uint32_t>(seen_.size());
}

void Copier::fill_slots(std::size_t count) {
  slots_.assign(count, 0);
  for (std::uint32_t index = 0; index < seen_.size(); ++index) slots_[slot_of(seen_[index].identity)] = index + 1;
}

void Copier::reidentify(FunctionRef<std::uintptr_t(std::size_t)> identity_at) {
  record_last();
  // Another container may have moved to where that one was.
  last_ = unshared;
  bool has_changed = false;
  for (std::size_t index = 0; index < seen_.size(); ++index) {
    const std::uintptr_t identity = identity_at(index);
    if (std::exchange(seen_[index].identity, identity) != identity) has_changed = true;
  }
  if (has_changed && !slots_.empty()) fill_slots(slots_.size());
}

void Copier::check() {
  if (pass_ == Pass::wire && charged_ > copy_limits().result_bytes) {
    throw Error::past_limit("size of the result", copy_limits().result_bytes, "max-result-bytes");
  }
  // One long string or list, charged at once, is a block of its own.
  if (pass_ == Pass::copy && charged_ < next_check_ + check_interval) announce_to_allocator(charged_ * sizeof(Value));
  next_check_ = charged_ + check_interval;
  check_stop();
}

Value expand(const Value& value, Pass pass) {
  if (!is_container(value) && !value.is(Type::object)) return value;
  return Expander(pass).expand(value);
}

Value pass_on(const Value& value, Pass pass) {
  if (pass == Pass::live) return value;
  if (!replaces_value(pass)) return expand(value, pass);
  if (value.is(Type::object) && value.as_object()->kind() == Kind::promise) return value;
  if (pass == Pass::discard) return {};
  if (pass == Pass::bundle) {
    if (value.is(Type::object)) return value.as_object()->pass(pass);
    return value.is_null() ? Value() : plain_bundle(to_text(value));
  }
  return value.is(Type::object) ? value.as_object()->display() : to_text(value);
}

}  // namespace koine
