#pragma once

#include <vector>

#include "clients/cli/base/descriptor.h"
#include "clients/cli/base/invocation.h"
#include "clients/cli/link/link.h"
#include "clients/cli/rpc/values.h"

/// What a command asks of `workspace.open`. Each throws UsageError.
namespace koine::cli {

/// The variables of --env.
Json script_environment(const Options& options);

/// From --template or KOINE_TEMPLATE; empty for the daemon's default.
std::string chosen_template(const Options& options);

/// Whether the process is to have this command's folder, environment and umask.
bool runs_here(const Options& options, const Link& link);

/// The template and node, and the process's folder, environment and umask.
Json opening_params(const Options& options, bool here);

/// What becomes the standard streams of a job that runs here. Only its input, where its output must be recorded.
std::vector<Descriptor> job_streams(const Invocation& invocation);

std::vector<Descriptor> copies_of(const std::vector<Descriptor>& streams);

}  // namespace koine::cli
