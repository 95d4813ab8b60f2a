#pragma once

#include "protocol/rpc_error.h"

namespace koine {

class Request;

/// Runs the handler of a request that came with a scoped token and has passed `check_params`. It keeps the request
/// to the registry's own lists and maps, and its result free of handles.
Value run_scoped(Request& request);

/// Throws `Fault::denied` where `value` holds anything that would go as a handle.
void refuse_handles(const Value& value);

/// Takes out what tells of the scripts' source: stacks and causes.
void conceal_source(RpcError& error);

}  // namespace koine
