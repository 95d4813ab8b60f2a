#pragma once

#include <span>
#include <string>
#include <string_view>

#include "kobject/kobject.h"

namespace koine {

/// A method that gives data of one MIME type or, where the type is empty, a whole bundle.
struct DisplayMethod {
  std::string_view name;
  std::string_view type{};
};

/// What one language adds to Jupyter's conventions.
struct DisplayHabits {
  /// `either` where a plain map may have methods.
  Access access = Access::member;
  /// Tried last, for the types that have no method yet.
  std::span<const DisplayMethod> methods{};
  /// Null, or a function of no arguments that gives a bundle or null. It is tried first.
  Ref first{};
  /// Null, or a function that calls its first argument with the others, and may mend the result.
  Ref caller{};
};

Value plain_bundle(std::string plain_text);

/// What `object` offers through `_repr_html_`, `to_html` and their kin, with `plain_text` unless it offers its own.
/// It calls scripts, so hold no engine's lock. A method's failure is told on standard error; only stops are thrown.
Value bundle_of(KObject& object, std::string plain_text, const DisplayHabits& habits = {});

/// As `write_output`, for a bundle. Null shows nothing.
void display_output(const Value& bundle);

}  // namespace koine
