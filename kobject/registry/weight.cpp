#include "kobject/registry/weight.h"

namespace koine {
namespace {

void add_parts(Weight& weight, const Value& container);

/// Inlined, since most parts of a list or map are scalars.
[[gnu::always_inline]] inline void add(Weight& weight, const Value& value) {
  ++weight.values;
  switch (value.type()) {
    case Value::Type::big_integer:
      weight.payload += value.as_big_integer().magnitude.size();
      break;
    case Value::Type::string:
      weight.payload += value.as_string().size();
      break;
    case Value::Type::bytes:
      weight.payload += value.as_bytes().size();
      break;
    case Value::Type::list:
    case Value::Type::map:
      ++weight.containers;
      add_parts(weight, value);
      break;
    case Value::Type::object:
      ++weight.objects;
      break;
    default:
      break;
  }
}

void add_parts(Weight& weight, const Value& container) {
  if (container.is(Value::Type::list)) {
    for (const Value& item : container.as_list().items) add(weight, item);
    return;
  }
  for (const auto& [key, item] : container.as_map().entries) {
    add(weight, key);
    add(weight, item);
  }
}

}  // namespace

Weight Weight::of(const Value& value) {
  Weight weight;
  add(weight, value);
  return weight;
}

Weight& Weight::operator+=(const Weight& more) {
  values += more.values;
  containers += more.containers;
  objects += more.objects;
  payload += more.payload;
  return *this;
}

Weight& Weight::operator-=(const Weight& less) {
  values -= less.values;
  containers -= less.containers;
  objects -= less.objects;
  payload -= less.payload;
  return *this;
}

std::size_t Weight::bytes() const { return (values * value_bytes) + (containers * node_bytes) + payload; }

bool Weight::is_little_and_plain() const {
  constexpr std::size_t most_bytes = std::size_t{4} << 10U;
  constexpr std::size_t longest_scalar = std::size_t{16} << 10U;
  return objects == 0 && (containers == 0 ? payload <= longest_scalar : bytes() <= most_bytes);
}

}  // namespace koine
