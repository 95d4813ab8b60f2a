#pragma once

#include "engines/js/in_js.h"

namespace koine::js {

/// On a Worker's own thread, before its script: keeps its signals and its full heap from ending the daemon.
void confine_worker(v8::Isolate* isolate, Handle require_internal);

}  // namespace koine::js
