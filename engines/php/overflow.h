#pragma once

namespace koine::php {

/// PHP recurses with no check where it frees, prints or serializes nested data. This makes running out of stack there
/// a fatal error of PHP's, and not the end of the daemon.
void catch_native_overflows();

/// Gives this thread a stack for signal handlers, unless it has one.
void prepare_thread_for_overflow();

/// Whether the latest jump out of PHP was for such an overflow. Asking resets it.
bool take_native_overflow();

}  // namespace koine::php
