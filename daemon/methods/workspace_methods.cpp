#include "daemon/isolation/isolated_workspace.h"
#include "daemon/methods/common_params.h"
#include "daemon/methods/methods.h"
#include "daemon/session/connection.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"

namespace koine {
namespace {

/// Null where the client has none of that name.
Workspaces::Pointer find_named(const Request& request) {
  const WorkspaceOwner owner = WorkspaceOwner::of(request.connection().admission());
  return request.services().workspaces.find(owner, request.params().string("workspace"));
}

Value cancel(Request& request) {
  const Params& params = request.params();
  if (params.has("id") == params.has("workspace")) {
    throw RpcError(Code::invalid_params, "cancel: give either the parameter 'id' or 'workspace'");
  }
  if (const Value* id = params.find("id")) return request.connection().cancel(*id);
  const auto workspace = find_named(request);
  return workspace && workspace->abort_current(Error(Fault::cancelled, "cancelled by a client"));
}

Value list(Request& request) {
  std::vector<Value> rows;
  const WorkspaceOwner owner = WorkspaceOwner::of(request.connection().admission());
  for (const auto& workspace : request.services().workspaces.all_named(owner)) {
    bool busy = false;
    const std::size_t queued = workspace->inspect([&](const RequestActivity&) { busy = true; });
    const auto process =
        workspace->isolated() != nullptr ? std::optional(workspace->isolated()->describe()) : std::nullopt;
    const bool is_running = process && process->pid != 0;
    if (process && !is_running && (Workspaces::is_made_up(workspace->name()) || !workspace->isolated()->has_started()))
      continue;
    rows.push_back(
        Value::map({{"name", owner.is_guest() ? workspace->name() : workspace->owner().qualify(workspace->name())},
                    {"busy", busy},
                    {"queued", queued},
                    {"handles", workspace->handles().size()},
                    {"isolated", process.has_value()},
                    {"template", process ? process->template_name : Value()},
                    {"pid", is_running ? process->pid : Value()},
                    {"memory_bytes", is_running ? process->memory_bytes : Value()}}));
  }
  return Value::list(std::move(rows));
}

Value configure(Request& request) {
  HostedWorkspace& scripts = *request.queue()->scripts();
  auto invocation = scripts.invocation();
  if (request.params().has("args")) invocation.args = request.decoded("args");
  if (request.params().has("env")) invocation.env = request.decoded("env");
  scripts.set_invocation(std::move(invocation));
  return {};
}

}  // namespace

void add_workspace_methods(MethodTable& methods) {
  MethodSpec cancel_spec{
      .name = "cancel",
      .summary = "Stop a request. In a workspace where none runs, stop the timers and threads that earlier ones left.",
      .lane = Lane::control,
      .params = {{"id", ParamType::id, "A request of this connection."},
                 {"workspace", ParamType::string, "A named workspace, for what runs there."}},
      .result = "Whether a request was still pending.",
      .storing = Storing::ignored};
  methods.add(cancel_spec, cancel, {.scoped = ScopedUse::always});
  cancel_spec.name = "$/cancelRequest";
  cancel_spec.summary = "The same as cancel, under the Language Server Protocol's name.";
  methods.add(cancel_spec, cancel, {.scoped = ScopedUse::always});

  methods.add({.name = "workspace.list",
               .summary = "List the named workspaces.",
               .lane = Lane::control,
               .result = "Rows with name, busy, queued, handles and isolated. For a process that runs: template, pid "
                         "and memory_bytes. In a cluster also node.",
               .inspects_processes = true},
              list, for_own_sandboxes);
  methods.add(
      {.name = "workspace.close",
       .summary = "End a named workspace, and cancel its work.",
       .lane = Lane::control,
       .params = {{"workspace", ParamType::string, "Its name.", true}},
       .result = "Whether it existed."},
      [](Request& request) -> Value { return request.services().workspaces.close(find_named(request)); },
      for_own_sandboxes);
  methods.add({.name = "workspace.configure",
               .summary = "Set what a workspace's scripts see as koine.args and koine.env.",
               .params = {{"args", ParamType::list, "The arguments."},
                          {"env", ParamType::map, "The variables."},
                          workspace_param()}},
              configure, for_own_sandboxes);
}

}  // namespace koine
