#include "engines/js/traits.h"

namespace koine::js {
namespace {

constexpr unsigned kind_bits = 3;
constexpr std::array flags{&Traits::is_class,       &Traits::callable, &Traits::plain,     &Traits::iterable,
                           &Traits::async_iterable, &Traits::iterator, &Traits::has_buffer};
constexpr unsigned role_shift = kind_bits + flags.size();

}  // namespace

Handle traits_to_js(InJs& js, const Traits& traits) {
  auto bits = static_cast<unsigned>(traits.kind) | static_cast<unsigned>(traits.role) << role_shift;
  for (unsigned index = 0; index < flags.size(); ++index) {
    if (traits.*flags[index]) bits |= 1U << (kind_bits + index);
  }
  return js.number(bits);
}

Traits traits_from_js(Handle bits) {
  const auto number = static_cast<unsigned>(bits.As<v8::Number>()->Value());
  Traits traits{.kind = static_cast<Kind>(number % (1U << kind_bits)), .role = static_cast<Role>(number >> role_shift)};
  for (unsigned index = 0; index < flags.size(); ++index)
    traits.*flags[index] = (number >> (kind_bits + index)) % 2 == 1;
  return traits;
}

}  // namespace koine::js
