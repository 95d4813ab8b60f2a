#pragma once

#include "engines/js/activity.h"

namespace koine::js {

/// Has the loop `sweep`, if scripts have anything running. Never waits. False where it is too soon after the last
/// sweep, so that the caller must ask again.
bool request_sweep();
/// Ends the timers, servers and workers of the Activities that have been stopped.
void sweep(InJs& js);
/// For its destructor.
void exclude_from_sweeps(CarriedActivity& carried);

}  // namespace koine::js
