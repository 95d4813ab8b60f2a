#pragma once

#include <memory>

#include "kobject/activity.h"

namespace koine {

class Runtime;
class ScriptWorkspace;

/// Emits `koine.disconnect` once the connection's own workspace, if it has one, has ended: listeners then see all
/// that its last notifications did. It does not wait long for one that is stuck, and the caller never waits.
void announce_disconnect(Runtime& runtime, const Caller& caller, const std::shared_ptr<ScriptWorkspace>& workspace);

}  // namespace koine
