#include "kobject/registry/weight.h"

namespace koine {

Weight Weight::of(const Value& value) {
  Weight weight{.values = 1};
  switch (value.type()) {
    case Value::Type::big_integer:
      weight.payload = value.as_big_integer().magnitude.size();
      break;
    case Value::Type::string:
      weight.payload = value.as_string().size();
      break;
    case Value::Type::bytes:
      weight.payload = value.as_bytes().size();
      break;
    case Value::Type::list:
      weight.containers = 1;
      for (const Value& item : value.as_list().items) weight += of(item);
      break;
    case Value::Type::map:
      weight.containers = 1;
      for (const auto& [key, item] : value.as_map().entries) (weight += of(key)) += of(item);
      break;
    case Value::Type::object:
      weight.objects = 1;
      break;
    default:
      break;
  }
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

}  // namespace koine
