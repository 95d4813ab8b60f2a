#pragma once

#include <memory>

#include "kobject/value.h"

namespace koine {

class Connection;
class WorkspaceQueue;

/// A function of a client's. Calling it sends a `callback` request and waits for the answer, while the caller's
/// workspace serves its next requests. Handles among the arguments belong to `home`.
Ref make_client_callback(const std::shared_ptr<Connection>& connection, const std::shared_ptr<WorkspaceQueue>& home,
                         Value id);

}  // namespace koine
