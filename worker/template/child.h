#pragma once

#include <chrono>
#include <span>

#include "worker/control/descriptor.h"
#include "worker/serving/service.h"
#include "worker/template/working_set.h"

namespace koine {

namespace sandbox {
class Sandbox;
}

/// What each child has from its template.
struct ChildParts {
  ScriptHost& host;
  Service& service;
  std::chrono::milliseconds give_up;
  /// The word "template" in the command line.
  std::span<char> role;
  /// Null where the template has none.
  sandbox::Sandbox* sandbox;
};

/// Just after the fork: waits for the daemon's ProcessWishes, meets them, and serves as an isolated workspace.
/// One that has time to get ready meanwhile is given a working set, and others null. Throws Error where it cannot meet
/// them.
[[noreturn]] void live_as_child(control::Descriptor& socket, const ChildParts& parts, const WorkingSet* working_set);

}  // namespace koine
