#pragma once

#include "kobject/kobject.h"

namespace koine {

inline bool asks_for_converting(const Operation& operation) {
  return operation.what == Operator::description && operation.operand == true;
}

/// What calls `function` with plain arguments made into the types that it declares, or else that function itself.
inline Ref converting(const Ref& function) {
  const Value found = function->operate({.what = Operator::description, .operand = true}).value_or(Value());
  return found.is(Value::Type::object) && found.as_object()->kind() == Kind::function ? found.as_object() : function;
}

}  // namespace koine
