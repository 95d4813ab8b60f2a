#pragma once

#include "daemon/settings.h"

namespace koine {

/// Sends `log` and unclaimed script output to spdlog. A private daemon's scripts print to its own streams instead.
void start_logging(const Settings& settings);

}  // namespace koine
