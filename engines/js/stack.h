#pragma once

#include "engines/js/in_js.h"

namespace koine::js {

// What is on this thread's stack, which decides whether a termination is due and safe. None of it runs JavaScript.

/// Whether evaluated source defined `function`, and not a library or Node.
bool is_script_function(Handle function);
bool is_script_running(InJs& js);
/// Node's queues of timers and ticks serve all workspaces, and a termination in their code would tear them.
/// It takes effect a moment after it is asked for, so `or_helping` includes what that code calls, such as async hooks.
bool is_editing_queues(InJs& js, bool or_helping);
/// One of Node's own modules would stay half made for good.
bool is_loading_built_in(InJs& js);
/// Node cannot take up its immediates again after a termination that no guard has caught.
bool is_running_immediates(InJs& js);

}  // namespace koine::js
