#pragma once

#include <filesystem>
#include <string>

#include "daemon/process/settings.h"
#include "worker/control/descriptor.h"

namespace koine {

/// The daemon's ends, all of them its own.
struct LaunchedTemplate {
  int keeper_pid;
  control::Descriptor keeper;
  control::Descriptor socket;
  /// The pipe behind its descriptors 1 and 2.
  control::Descriptor output;
};

/// libexec/koine-worker, beside the folder of this program.
std::filesystem::path find_worker_program();

/// Starts `koine-worker template NAME` with none of the daemon's descriptors, signal handlers or terminal. It has the
/// daemon's first environment, unless it is a sandbox's. Throws Error.
LaunchedTemplate launch_template(const std::filesystem::path& program, const std::string& name,
                                 const Settings& settings);

}  // namespace koine
