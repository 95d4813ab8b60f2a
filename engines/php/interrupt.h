#pragma once

namespace koine::php {

/// Makes PHP heed stops between instructions and in its sleeps, and switches its own time limit off.
void install_interrupt();

/// Has the running script, if there is one, look for a stop. Any thread may call it.
void interrupt();

/// Returns once PHP is idle, in another language, or seen to run instructions. A script may rightly keep the lock for
/// as long as its deadline allows, so waiting for the lock would prove nothing.
void touch();

}  // namespace koine::php
