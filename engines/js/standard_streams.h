#pragma once

namespace koine::js {

// libuv makes pipes non-blocking and terminals raw, for every process that shares them.

void note_standard_streams();
/// Puts them back as they were noted, if they were. Safe in a signal handler.
void restore_standard_streams();

}  // namespace koine::js
