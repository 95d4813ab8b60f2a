#pragma once

#include "engines/js/in_js.h"

namespace koine::js {

/// V8's compilers hand their code over by an interrupt, which V8 files with whichever thread last held the isolate, and
/// drops when an outermost Locker begins. The function would then stay slow for good. This asks for it again.
void claim_optimised_code(const InJs& js);

}  // namespace koine::js
