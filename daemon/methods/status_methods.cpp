#include <unistd.h>

#include "daemon/access/tokens.h"
#include "daemon/methods/methods.h"
#include "daemon/session/cluster.h"
#include "daemon/session/connection.h"
#include "daemon/session/request.h"
#include "daemon/session/request_description.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "store/store.h"

namespace koine {
namespace {

Value list_of(const std::vector<std::string>& texts) { return Value::list({texts.begin(), texts.end()}); }

std::vector<Entry> describe_engine(const EngineInfo& info) {
  return {{"name", info.name},
          {"version", info.version},
          {"aliases", list_of(info.aliases)},
          {"file_endings", list_of(info.file_endings)}};
}

Value status_for_guest(Services& services, const WorkspaceOwner& owner) {
  std::vector<Value> engines;
  for (const Engine* engine : services.host.engines().all())
    engines.push_back(Value::map(describe_engine(engine->info())));
  std::vector<Value> running;
  std::size_t queued = 0;
  for (const auto& workspace : services.workspaces.all()) {
    if (workspace->owner() != owner) continue;
    queued += workspace->inspect([&](const RequestActivity& own) { running.push_back(describe_running(own)); });
  }
  return Value::map(
      {{"engines", Value::list(std::move(engines))}, {"queued", queued}, {"running", Value::list(std::move(running))}});
}

Value status(Request& request) {
  Services& services = request.services();
  if (const auto owner = WorkspaceOwner::of(request.connection().admission()); owner.is_guest()) {
    return status_for_guest(services, owner);
  }
  std::vector<Value> engines;
  std::size_t proxies = 0;
  for (const Engine* engine : services.host.engines().all()) {
    const std::size_t own_proxies = engine->live_proxies();
    proxies += own_proxies;
    engines.push_back(Value::map(describe_engine(engine->info())));
    engines.back().as_map().entries.emplace_back("proxies", own_proxies);
  }
  const auto workspaces = services.workspaces.all();
  std::vector<Value> running;
  std::size_t queued = 0;
  for (const auto& workspace : workspaces) {
    queued += workspace->inspect([&](const RequestActivity& other) { running.push_back(describe_running(other)); });
  }
  const auto uptime = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - services.started);
  const auto store_failure = services.store.durability().failure();
  Value report = Value::map({{"version", KOINE_VERSION},
                             {"instance", services.instance},
                             {"pid", getpid()},
                             {"uptime_ms", uptime.count()},
                             {"engines", Value::list(std::move(engines))},
                             {"connections", services.connections.load()},
                             {"workspaces", workspaces.size()},
                             {"workspace_threads", services.workspaces.holding_threads()},
                             {"workers", services.threads.workers()},
                             {"handles", services.handles.load()},
                             {"proxies", proxies},
                             {"registry_bytes", services.commons.tree.bytes()},
                             {"store_error", store_failure ? Value(store_failure->what()) : Value()},
                             {"queued", queued},
                             {"running", Value::list(std::move(running))}});
  if (services.cluster != nullptr) report.as_map().entries.emplace_back("cluster", services.cluster->describe());
  return report;
}

}  // namespace

void add_status_methods(MethodTable& methods, const MethodSubjects& subjects) {
  methods.add({.name = "ping",
               .summary = "Check that the daemon answers.",
               .lane = Lane::control,
               .result = "\"pong\"",
               .storing = Storing::ignored},
              [](Request&) -> Value { return "pong"; }, {.scoped = ScopedUse::always});
  methods.add(
      {.name = "status",
       .summary = "Describe the daemon, and the requests that are running.",
       .lane = Lane::control,
       .result = "{version, instance, pid, uptime_ms, engines, connections, workspaces, workspace_threads, workers, "
                 "handles, proxies, registry_bytes, store_error, queued, running}, and in a cluster also cluster: "
                 "{name, node, nodes}. A token with a template gets "
                 "engines, and its own queued and running.",
       .storing = Storing::ignored},
      status, for_own_sandboxes);
  methods.add({.name = "rpc.discover",
               .summary = "Describe these methods.",
               .lane = Lane::control,
               .result = "An OpenRPC document.",
               .storing = Storing::ignored},
              [](Request& request) { return describe_methods(request.services().methods.specs(), KOINE_VERSION); },
              {.scoped = ScopedUse::if_listed, .guests = GuestUse::by_place});
  // The transport has let the connection in by the time that this runs, so it only confirms.
  methods.add({.name = "auth",
               .summary = "Show the token. On a network connection this comes first.",
               .lane = Lane::control,
               .params = {{"token", ParamType::string, "The token.", true}},
               .storing = Storing::ignored},
              [&subjects](Request& request) {
                subjects.tokens->confirm(request.params().string("token"), request.connection().admission());
                return Value();
              },
              {.scoped = ScopedUse::to_come_in});
}

}  // namespace koine
