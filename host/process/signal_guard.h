#pragma once

namespace koine {

/// From now on no library can take the signal handlers and alternate stacks that are in place, end the daemon with a
/// signal, or replace it with another program. A forked child is left alone. Call it once the engines have started.
void guard_signals();

/// For a template and each of its children, in place of that: keeps only what the runtimes need to survive a stack
/// overflow, which is their alternate stacks and the first look at that fault.
void guard_faults();
/// Takes back the signals that end a program from the runtimes that claimed them as they started.
void restore_default_signals();

}  // namespace koine
