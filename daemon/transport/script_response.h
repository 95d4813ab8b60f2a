#pragma once

#include "daemon/transport/web_message.h"
#include "kobject/value.h"

namespace koine {

/// `koine.response`. `status` is an integer or null, and `headers` a map. Throws for what HTTP cannot carry.
Ref make_script_response(const Value& body, const Value& status, const Value& headers);

/// What a route's function has returned: one of those, or else data, which goes as JSON. It may enter engines.
WebResponse response_from(const Value& result);

}  // namespace koine
