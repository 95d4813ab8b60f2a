#pragma once

namespace koine {

/// From now on no library can take the signal handlers and alternate stacks that are in place, end the daemon with a
/// signal, or replace it with another program. A forked child is left alone. Call it once the engines have started.
void guard_signals();

}  // namespace koine
