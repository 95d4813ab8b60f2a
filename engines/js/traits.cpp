#include "engines/js/traits.h"

#include <algorithm>

namespace koine::js {
namespace {

constexpr unsigned kind_bits = 3;
constexpr std::array flags{&Traits::is_class,       &Traits::callable, &Traits::plain,     &Traits::iterable,
                           &Traits::async_iterable, &Traits::iterator, &Traits::has_buffer};

/// In the order of Operator.
constexpr std::array operator_names{
    "add",       "subtract",   "multiply",     "divide",   "floorDivide",   "modulo", "power",    "matrixMultiply",
    "shiftLeft", "shiftRight", "bitAnd",       "bitOr",    "bitXor",        "equal",  "notEqual", "less",
    "lessEqual", "greater",    "greaterEqual", "contains", "instanceCheck", "negate", "positive", "invert",
    "absolute",  "length",     "truth",        "hash",     "toInteger",     "toReal", "toText",   "slice",
    "enter",     "leave"};
static_assert(operator_names.size() == static_cast<std::size_t>(Operator::leave) + 1);

}  // namespace

Handle traits_to_js(InJs& js, const Traits& traits) {
  auto bits = static_cast<unsigned>(traits.kind);
  for (unsigned index = 0; index < flags.size(); ++index) {
    if (traits.*flags[index]) bits |= 1U << (kind_bits + index);
  }
  return js.number(bits);
}

Traits traits_from_js(Handle bits) {
  const auto number = static_cast<unsigned>(bits.As<v8::Number>()->Value());
  Traits traits{.kind = static_cast<Kind>(number % (1U << kind_bits))};
  for (unsigned index = 0; index < flags.size(); ++index)
    traits.*flags[index] = (number >> (kind_bits + index)) % 2 == 1;
  return traits;
}

const char* name_of(Operator what) { return operator_names.at(static_cast<std::size_t>(what)); }

Operator operator_named(std::string_view name) {
  return static_cast<Operator>(std::ranges::find(operator_names, name) - operator_names.begin());
}

}  // namespace koine::js
