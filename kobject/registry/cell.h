#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "kobject/registry/packing.h"
#include "kobject/registry/slot.h"

namespace koine {

/// A key or an item as a list or map keeps it, in 16 bytes. Small plain data is packed, in place or on the heap, and
/// anything else is a Slot on the heap. A list or map that is packed is "folded": it has no Node for now.
class Cell {
 public:
  /// The most that is packed. A script that reaches into a folded list or map pays for unfolding all of it.
  static constexpr std::size_t most_bytes = 512;
  static constexpr std::size_t most_values = 64;

  /// Null, as is one that was moved from.
  Cell() = default;
  explicit Cell(packing::View packed);
  explicit Cell(Slot slot);
  Cell(Cell&& other) noexcept : bits_(std::exchange(other.bits_, {})) {}
  Cell& operator=(Cell&& other) noexcept {
    Cell taken(std::move(other));
    std::swap(bits_, taken.bits_);
    return *this;
  }
  ~Cell() {
    if (bits_.place != Place::here) free();
  }

  /// Empty unless it is a scalar that is packed.
  static std::optional<Cell> of_scalar(const Value& value);
  /// For plain data with no cycle, and no key twice. Empty for a list or map that cannot be folded.
  static std::optional<Cell> of_data(const Value& data, const Weight& weight);

  /// Null where it is packed.
  [[nodiscard]] Slot* slot() const { return bits_.place == Place::slot ? pointer<Slot>() : nullptr; }
  /// Expects no slot.
  [[nodiscard]] packing::View packed() const {
    return packing::View(bits_.place == Place::here ? bits_.data.data() : pointer<char>());
  }
  [[nodiscard]] bool is_folded() const { return slot() == nullptr && packed().is_container(); }
  [[nodiscard]] Node* node() const { return slot() != nullptr ? slot()->node : nullptr; }
  /// Of a folded list or map, a copy.
  [[nodiscard]] Value value() const { return slot() != nullptr ? slot()->value : packed().unpack(); }
  [[nodiscard]] Weight weight() const { return slot() != nullptr ? slot()->weight() : packed().weight(); }
  /// As `Slot::value` would compare, so a folded list or map equals nothing.
  [[nodiscard]] bool equals(const Value& other) const;

 private:
  enum class Place : std::uint8_t { here, heap, slot };

  /// One struct, so that it moves in one step. To copy 15 bytes takes two that overlap, which stalls the next read.
  struct Bits {
    alignas(void*) std::array<char, 15> data{};
    Place place = Place::here;
  };

  template <class Target>
  [[nodiscard]] Target* pointer() const {
    void* address = nullptr;
    std::memcpy(static_cast<void*>(&address), bits_.data.data(), sizeof address);
    return static_cast<Target*>(address);
  }
  void point_at(void* address, Place place);
  char* make_room(std::size_t size);
  void free();

  Bits bits_;
};

/// The slot of a packed value. A list or map gets a node, with no parent yet, and its small parts stay packed.
Slot unfold(const std::shared_ptr<Tree>& tree, packing::View packed);
/// What the cell held, unfolded.
Slot unfold(const std::shared_ptr<Tree>& tree, Cell cell);

}  // namespace koine
