#pragma once

#include "daemon/isolation/isolated_workspace.h"
#include "daemon/process/settings.h"

namespace koine {

class Request;
class WorkspaceQueue;

/// Starts the process of the request's workspace, and gives its id. A sandbox gets the rights of the request's scoped
/// token, or with none `rights`. Throws past the token's max-workspaces.
int start_process(Request& request, IsolatedWorkspace::Options options, const TokenScope& rights = {});

/// For a request that runs code: starts the sandbox that its token's workspace gets at first use, if that is still due.
void start_sandbox_if_due(Request& request);

/// For one that has ended, unless that was asked for.
void log_end_of_sandbox(WorkspaceQueue& sandbox);

}  // namespace koine
