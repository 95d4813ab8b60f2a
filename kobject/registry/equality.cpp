#include "kobject/registry/equality.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace koine {
namespace {

using Type = Value::Type;

/// The integer that a whole float equals, exactly and at any size. Any other float stays as it is.
Value as_exact(double real) {
  if (!std::isfinite(real) || std::trunc(real) != real) return real;
  constexpr double byte_base = 256;
  std::string magnitude;
  double rest = std::fabs(real);
  while (rest >= 1) {
    magnitude.push_back(static_cast<char>(static_cast<unsigned char>(std::fmod(rest, byte_base))));
    rest = std::floor(rest / byte_base);
  }
  return Value::integer(real < 0, std::move(magnitude));
}

bool same_maps(const Map& tree, const Map& other) {
  if (tree.entries.size() != other.entries.size()) return false;
  std::unordered_map<Value, const Value*, ValueHash> index;
  for (const auto& [key, item] : other.entries) index.emplace(key, &item);
  return std::ranges::all_of(tree.entries, [&](const Entry& entry) {
    const auto found = index.find(entry.first);
    return found != index.end() && same_data(entry.second, *found->second);
  });
}

}  // namespace

bool same_data(const Value& tree, const Value& other) {
  if (tree.is(Type::real) || other.is(Type::real)) {
    const auto exact = [](const Value& value) { return value.is(Type::real) ? as_exact(value.as_real()) : value; };
    return exact(tree) == exact(other);
  }
  if (tree.type() != other.type()) return false;
  if (tree.is(Type::list)) return std::ranges::equal(tree.as_list().items, other.as_list().items, same_data);
  if (tree.is(Type::map)) return same_maps(tree.as_map(), other.as_map());
  return tree.is(Type::object) ? tree.as_object() == other.as_object() : tree == other;
}

}  // namespace koine
