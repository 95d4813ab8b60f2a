#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "kobject/kobject.h"

namespace koine::python {

/// What the glue calls each Operator, in the enumeration's order: the name of Python's special method, where it has
/// one.
inline constexpr auto operator_names = std::to_array<std::string_view>(
    {"add",           "sub",   "mul",   "truediv", "floordiv", "mod", "pow",  "matmul", "lshift", "rshift",
     "and",           "or",    "xor",   "eq",      "ne",       "lt",  "le",   "gt",     "ge",     "contains",
     "instancecheck", "neg",   "pos",   "invert",  "abs",      "len", "bool", "hash",   "int",    "float",
     "str",           "slice", "enter", "exit"});
static_assert(operator_names.size() == static_cast<std::size_t>(Operator::leave) + 1);

inline std::string_view name_of(Operator what) { return operator_names.at(static_cast<std::size_t>(what)); }

inline Operator operator_named(std::string_view name) {
  const auto* found = std::ranges::find(operator_names, name);
  if (found == operator_names.end()) throw Error(Fault::invalid, "there is no such operator");
  return static_cast<Operator>(found - operator_names.begin());
}

}  // namespace koine::python
