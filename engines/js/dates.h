#pragma once

#include "engines/js/in_js.h"
#include "kobject/value.h"

namespace koine::js {

/// Cut to milliseconds. The Date remembers the rest, where no script can see it.
Handle instant_to_js(InJs& js, Instant instant);
/// With that rest, unless the Date has been set to another time.
Instant instant_from_js(InJs& js, v8::Local<v8::Date> date);

}  // namespace koine::js
