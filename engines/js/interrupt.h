#pragma once

#include "engines/js/in_js.h"
#include "kobject/error.h"

namespace koine::js {

// A termination hits whoever holds the isolate, so only that thread ever asks for one. It unwinds to the nearest of
// four places, each of which cancels it: an entry, the guard around a timer or tick, the end of a run of promise jobs,
// and the end of the loop's turn.

void prepare_interrupts(InJs& js);

/// Has the thread that runs JavaScript look whether it should go on. Any thread may ask, and none waits.
void request_sample();

/// Terminates the running script at once, for a stop or an exit. The caller must return to V8.
void end_script(InJs& js, const Error& reason);
/// For an entry whose `ending` is set.
void resume_entry(InJs& js);
/// Does nothing unless a callback of the loop was terminated.
void resume_loop(InJs& js);

/// Takes back the room that this thread was given to unwind from a full heap.
void relax_heap_limit(InJs& js);

}  // namespace koine::js
