#pragma once

#include <cstddef>

#include "engines/js/in_js.h"
#include "kobject/kobject.h"

namespace koine::js {

/// The one Proxy that stands for another language's object. Its traps are in glue/foreign/.
Handle proxy_for(InJs& js, const Ref& object);

/// Null unless `value` is such a Proxy. The Ref is good for as long as the handle.
const Ref* target_of(InJs& js, Handle value);
/// The same, from the Proxy's handler, which is what the glue passes.
KObject& handled_object(InJs& js, Handle handler);

/// Of scripts' objects, not of the daemon's own. Needs no lock.
std::size_t count_proxies();

}  // namespace koine::js
