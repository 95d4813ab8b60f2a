#pragma once

#include <memory>
#include <string>

#include "kobject/error.h"

namespace koine {

class Connection;
class WorkspaceQueue;

/// A function of a client's. Calling it sends a `callback` request and waits for the answer, while the caller's
/// workspace serves its next requests. Handles among the arguments belong to `home`.
Ref make_client_callback(const std::shared_ptr<Connection>& connection, const std::shared_ptr<WorkspaceQueue>& home,
                         Value id);

/// What scripts see of the `error` with which a client answered, of that type unless it names one.
Error error_from_client(const Value& json, const std::string& usual_type);

}  // namespace koine
