#pragma once

#include <memory>

#include "kobject/activity.h"

namespace koine {

class HostedWorkspace;
struct Services;

/// Emits `koine.disconnect` once the connection's own workspace, if it has one, has ended: listeners then see all
/// that its last notifications did. It does not wait long for one that is stuck, and the caller never waits.
void announce_disconnect(Services& services, const Caller& caller, const std::shared_ptr<HostedWorkspace>& workspace);

}  // namespace koine
