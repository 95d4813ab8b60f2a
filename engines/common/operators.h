#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "kobject/kobject.h"

namespace koine {

/// What a glue calls each Operator, in the enumeration's order.
using OperatorNames = std::array<std::string_view, static_cast<std::size_t>(last_operator) + 1>;

inline constexpr OperatorNames operator_names = std::to_array<std::string_view>(
    {"add",           "subtract",        "multiply",       "divide",         "floor_divide", "modulo",
     "power",         "matrix_multiply", "shift_left",     "shift_right",    "bit_and",      "bit_or",
     "bit_xor",       "equal",           "not_equal",      "less",           "less_equal",   "greater",
     "greater_equal", "contains",        "instance_check", "negate",         "positive",     "invert",
     "absolute",      "length",          "truth",          "hash",           "to_integer",   "to_real",
     "to_text",       "slice",           "enter",          "leave",          "enter_async",  "leave_async",
     "json_value",    "path_text",       "exact_number",   "signature",      "send",         "raise",
     "start",         "file_mode",       "file_read",      "file_read_line", "file_write",   "file_seek",
     "file_flush",    "lineage",         "derive",         "base_member",    "description"});

inline std::string_view name_of(Operator what, const OperatorNames& names = operator_names) {
  return names.at(static_cast<std::size_t>(what));
}

inline Operator operator_named(std::string_view name, const OperatorNames& names = operator_names) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) throw Error(Fault::invalid, "there is no such operator");
  return static_cast<Operator>(found - names.begin());
}

}  // namespace koine
