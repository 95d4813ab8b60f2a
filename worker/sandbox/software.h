#pragma once

#include <string>

#include "worker/control/sandbox_plan.h"

namespace koine::sandbox {

/// The programs and libraries that every guest may read.
struct Software {
  /// Some may be missing.
  control::SandboxPlan::Paths paths;
  /// For PATH.
  std::string program_folders;
};

/// The system's, and those installed with the `libraries`: the files of this program and its runtimes.
Software find_software(const std::vector<std::string>& libraries);

}  // namespace koine::sandbox
