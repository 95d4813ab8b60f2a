#include "kobject/value.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "kobject/error.h"

namespace koine {
namespace {

std::uint64_t bits_of(double real) {
  return std::bit_cast<std::uint64_t>(std::isnan(real) ? std::numeric_limits<double>::quiet_NaN() : real);
}

std::size_t mix(std::size_t seed, std::size_t hash) { return (seed * 1099511628211U) ^ hash; }

}  // namespace

Value Value::integer(bool negative, std::string magnitude) {
  magnitude.erase(magnitude.find_last_not_of('\0') + 1);
  if (magnitude.size() <= sizeof(std::uint64_t)) {
    std::uint64_t bits = 0;
    for (std::size_t at = magnitude.size(); at-- > 0;) bits = bits << 8U | static_cast<unsigned char>(magnitude[at]);
    constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;
    if (bits < sign_bit || (negative && bits == sign_bit)) return static_cast<std::int64_t>(negative ? 0 - bits : bits);
  }
  return {Type::big_integer, std::make_shared<BigInteger>(negative, std::move(magnitude))};
}

Value Value::pinned(Ref object) {
  Value value = std::move(object);
  value.tag_.pinned = true;
  return value;
}

Value Value::back_reference(const Value& container) {
  if (container.is_back_reference() || (!container.is(Type::list) && !container.is(Type::map))) return container;
  (container.is(Type::list) ? container.as_list().repeated : container.as_map().repeated) = true;
  Value value;
  std::construct_at(&value.outer_, container.shared_);
  value.tag_ = container.tag_;
  value.tag_.member = Member::outer;
  return value;
}

void* Value::follow() const {
  const auto container = outer_.lock();
  if (!container) throw Error(Fault::conversion, "the value is part of a cycle whose other parts are gone");
  return container.get();
}

void Value::refuse_type() { throw std::bad_variant_access(); }

bool Value::operator==(const Value& other) const {
  if (type() != other.type()) return false;
  // Following a back reference would never end.
  const bool by_identity = is_back_reference() || other.is_back_reference();
  switch (type()) {
    case Type::null:
      return true;
    case Type::boolean:
      return as_boolean() == other.as_boolean();
    case Type::integer:
      return as_integer() == other.as_integer();
    case Type::big_integer:
      return as_big_integer() == other.as_big_integer();
    case Type::real:
      return bits_of(as_real()) == bits_of(other.as_real());
    case Type::string:
      return as_string() == other.as_string();
    case Type::bytes:
      return as_bytes() == other.as_bytes();
    case Type::instant:
      return as_instant() == other.as_instant();
    case Type::list:
      return &as_list() == &other.as_list() || (!by_identity && as_list().items == other.as_list().items);
    case Type::map:
      return &as_map() == &other.as_map() || (!by_identity && as_map().entries == other.as_map().entries);
    case Type::object:
      return as_object() == other.as_object();
  }
  return false;
}

const Value* Map::find(std::string_view key) const {
  const auto found = std::ranges::find_if(entries, [&](const Entry& entry) {
    return entry.first.is(Value::Type::string) && entry.first.as_string() == key;
  });
  return found == entries.end() ? nullptr : &found->second;
}

std::size_t ValueHash::operator()(const Value& value) const {
  using Type = Value::Type;
  const std::hash<std::string> hash_text;
  switch (value.type()) {
    case Type::null:
      return 0;
    case Type::boolean:
      return value.as_boolean() ? 1 : 2;
    case Type::integer:
      return static_cast<std::size_t>(value.as_integer());
    case Type::big_integer:
      return hash_text(value.as_big_integer().magnitude);
    case Type::real:
      return bits_of(value.as_real());
    case Type::string:
      return hash_text(value.as_string());
    case Type::bytes:
      return hash_text(value.as_bytes());
    case Type::instant:
      return mix(static_cast<std::size_t>(value.as_instant().seconds), value.as_instant().nanoseconds);
    case Type::list: {
      // One level is enough to spread tuple keys, and is safe on cycles.
      std::size_t seed = value.as_list().items.size();
      for (const Value& item : value.as_list().items) seed = mix(seed, item.is(Type::list) ? 0 : (*this)(item));
      return seed;
    }
    case Type::map:
      return value.as_map().entries.size();
    case Type::object:
      return std::hash<Ref>{}(value.as_object());
  }
  return 0;
}

std::string_view describe(Value::Type type) {
  static constexpr std::array<std::string_view, 11> names{"null",    "a boolean", "an integer", "a very large integer",
                                                          "a float", "a string",  "bytes",      "an instant",
                                                          "a list",  "a map",     "an object"};
  return names.at(static_cast<std::size_t>(type));
}

}  // namespace koine
