#pragma once

#include "engines/js/in_js.h"
#include "kobject/activity.h"

namespace koine::js {

/// Whether it is the first to take input, so that Node's standard input is still as it comes. Needs the lock.
bool must_route_input(const Activity& activity);
/// Makes it the client's, for the requests that take input.
void route_input(InJs& js);

}  // namespace koine::js
