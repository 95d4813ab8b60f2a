#pragma once

#include <optional>

#include "engines/ruby/crossing.h"
#include "kobject/kobject.h"

namespace koine::ruby {

/// Calls a Ruby method with another language's arguments, of which only the first are `positional` ones to pass.
/// It may jump, so the body of `enter` calls it while nothing there has a destructor.
VALUE call_native(InRuby& ruby, VALUE receiver, ID method, const Call& call, std::size_t positional);

/// What a name stands for in another language.
struct Found {
  Value value;
  /// JavaScript's `this`.
  Ref receiver{};
};

enum class Use : std::uint8_t {
  /// As `object.name` does: calls a function, and anything else only if there are arguments.
  read_or_call,
  call,
  construct,
};

/// Uses it with the keywords and the block of the Ruby method that is running.
VALUE use_object(InRuby& ruby, const Ref& object, Use use, Arguments arguments);

/// The same, for something that `find` looks up abroad. Empty where it finds nothing.
std::optional<VALUE> use_foreign(InRuby& ruby, FunctionRef<std::optional<Found>()> find, Use use, Arguments arguments);

void define_calls();

}  // namespace koine::ruby
