#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "kobject/registry/node.h"
#include "store/transient.h"

// Values as version 1 of the stored format has them. docs/state-format.md is the promise that this keeps.
namespace koine::stored {

namespace tag {
inline constexpr std::uint8_t null = 0;
inline constexpr std::uint8_t no = 1;
inline constexpr std::uint8_t yes = 2;
inline constexpr std::uint8_t integer = 3;
inline constexpr std::uint8_t big_positive = 4;
inline constexpr std::uint8_t big_negative = 5;
inline constexpr std::uint8_t real = 6;
inline constexpr std::uint8_t string = 7;
inline constexpr std::uint8_t bytes = 8;
inline constexpr std::uint8_t instant = 9;
inline constexpr std::uint8_t list = 10;
inline constexpr std::uint8_t map = 11;
inline constexpr std::uint8_t end = 12;
inline constexpr std::uint8_t hole = 13;
}  // namespace tag

inline std::string& put_tag(std::string& out, std::uint8_t tag) { return out += static_cast<char>(tag); }
void put_count(std::string& out, std::uint64_t count);
/// With its length before it.
void put_bytes(std::string& out, std::string_view bytes);
/// Expects no object and no cycle.
void put_value(std::string& out, const Value& value);
/// Leaves out what is transient, and entries whose keys hold objects. In a map an object leaves a hole, which keeps
/// its key's place in the order. In a list it is null.
void put_slot(std::string& out, const InTree& lock, const Slot& slot, Kind holder, const Transient& transient);

std::string encode(const Value& value);
bool can_store(const Value& key);

/// CRC-32, of the parts in a row.
std::uint32_t checksum(std::initializer_list<std::string_view> parts);

/// "it is damaged: WHAT".
Error damage(const std::string& what);

/// Reads what those wrote. Each method throws `damage` where the bytes are not that.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool is_done() const { return rest_.empty(); }
  std::uint8_t byte() { return static_cast<std::uint8_t>(take(1).front()); }
  /// Whether the next tag is this one. If so it is taken.
  bool take_tag(std::uint8_t tag);
  std::uint64_t count();
  std::string_view bytes() { return take(count()); }
  Value value(std::size_t depth = 0);
  /// A hole becomes an object that does nothing.
  Slot slot(const std::shared_ptr<Tree>& tree, std::size_t depth = 0);

 private:
  std::string_view take(std::uint64_t size);

  std::string_view rest_;
};

}  // namespace koine::stored
