#pragma once

#include "engines/js/in_js.h"

namespace koine::js {

/// Gives `Math.random` a sequence of its own in each context, which would otherwise follow from the template's state.
void reseed_contexts(InJs& js);

}  // namespace koine::js
