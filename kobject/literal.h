#pragma once

#include "kobject/kobject.h"

namespace koine {

/// Holds a value that the language at hand may have no way to write, such as a tuple, or a float that is whole.
/// An engine whose language has such a value takes `pass(Pass::copy)` in its place as it arrives. Any other keeps
/// a proxy, and sends that in its place as it leaves.
Ref make_literal(Value value);

/// Whether a value of that type and shape can have the form.
bool fits(Form form, const Value& value);

}  // namespace koine
