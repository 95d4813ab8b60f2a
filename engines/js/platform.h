#pragma once

#include "engines/js/background_threads.h"

namespace node {
class MultiIsolatePlatform;
}

namespace koine::js {

/// Starts V8 on a platform that is Node's own, except that its background tasks go to `background_threads`.
node::MultiIsolatePlatform& start_forkable_platform();
BackgroundThreads& background_threads();
/// For the end of the process: completes the file of `node:trace_events`, if a script has started one.
void stop_tracing();

}  // namespace koine::js
