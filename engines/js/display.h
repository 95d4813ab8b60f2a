#pragma once

#include "engines/js/in_js.h"
#include "kobject/value.h"

namespace koine::js {

/// The answer to `Pass::bundle`, for what is no promise. It gives up the lock. The loop's thread cannot wait for an
/// asynchronous display method, and gets a promise, which answers `Pass::bundle` in its turn.
Value bundle_from_js(InJs& js, Handle value);

}  // namespace koine::js
