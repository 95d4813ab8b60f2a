#pragma once

#include <string>

#include "tests/support/daemon.h"

namespace koine::test {

/// Ends it as a supervisor would. Throws unless it was still serving, and then ends with status 0.
void stop_cleanly(Daemon& daemon);

/// What to print beside a failure: how the daemon ended, if it has, and the end of its log.
std::string last_words(Daemon& daemon);

}  // namespace koine::test
