#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "daemon/process/settings.h"
#include "worker/control/sandbox_plan.h"

namespace koine {

/// What that template's guests may reach, and what of the daemon's they must not. Empty where it has no sandbox.
std::optional<control::SandboxPlan> plan_sandbox(const TemplateSettings& wanted, const Settings& settings);

/// Each as its device and inode, or zeros where it is missing.
using FileIdentities = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

/// Of the files that the plan names, as they are now.
FileIdentities identify_files(const std::optional<control::SandboxPlan>& plan);

}  // namespace koine
