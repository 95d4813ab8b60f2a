#pragma once

#include "host/backend_call.h"

namespace koine {

class IssuedTokens;
class RouteTable;
class Store;

/// Does what a script has asked for, on its thread.
Value run_backend_call(const BackendCall& call, IssuedTokens& issued, RouteTable& routes, Store& store);

}  // namespace koine
