#pragma once

#include "engines/js/in_js.h"

namespace koine::js {

// JavaScript expects a function that it has called to run. So a coroutine that a call gave is started once the calling
// code has ended, unless that code has awaited it or handed it abroad. Each function takes a proxy of a promise.

void note_coroutine(InJs& js, Handle proxy);
void note_handed_abroad(InJs& js, Handle proxy);

/// Whether any entry has noted one.
bool has_noted_coroutines(InJs& js);
/// For an entry that is no turn of the loop, as it ends.
void start_noted_coroutines(InJs& js);

}  // namespace koine::js
