#pragma once

#include <functional>
#include <string>

#include "kobject/kobject.h"

namespace koine {

/// A C++ function that any language can call. Its result is handed over as the call asks.
/// With `live_arguments`, lists and maps reach it as objects, not as copies.
Ref native_function(std::string name, std::function<Value(const Call&)> body, bool live_arguments = false);

}  // namespace koine
