#pragma once

namespace koine {

/// Makes a native crash log the request that was running, before the handlers that the engines installed take over.
/// Call it once they have started.
void log_crashes();

}  // namespace koine
