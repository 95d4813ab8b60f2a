#pragma once

namespace koine {

inline bool process_has_forked = false;

/// Whether this process is a script's fork, where the daemon's other threads are gone and their locks may be held.
inline bool in_forked_child() { return process_has_forked; }
/// For the child, as from `pthread_atfork`.
inline void note_forked_child() { process_has_forked = true; }

}  // namespace koine
