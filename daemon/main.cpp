#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "daemon/access/issued_tokens.h"
#include "daemon/access/route_table.h"
#include "daemon/access/tokens.h"
#include "daemon/cluster/node.h"
#include "daemon/config/command_line.h"
#include "daemon/isolation/sandbox_output.h"
#include "daemon/isolation/templates.h"
#include "daemon/jobs/detached_jobs.h"
#include "daemon/lifecycle/crash_log.h"
#include "daemon/lifecycle/private_client.h"
#include "daemon/lifecycle/shutdown.h"
#include "daemon/lifecycle/stored_state.h"
#include "daemon/lifecycle/supervisor.h"
#include "daemon/live/subscriptions.h"
#include "daemon/methods/backend_calls.h"
#include "daemon/methods/methods.h"
#include "daemon/modules/module_watch.h"
#include "daemon/modules/modules.h"
#include "daemon/process/logging.h"
#include "daemon/process/valkey_options.h"
#include "daemon/session/connection.h"
#include "daemon/session/health.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/request_description.h"
#include "daemon/session/services.h"
#include "daemon/transport/listeners.h"
#include "daemon/transport/socket_link.h"
#include "daemon/transport/socket_readers.h"
#include "host/process/descriptors.h"
#include "host/process/process.h"
#include "host/process/signal_guard.h"
#include "host/script_host.h"
#include "kobject/copier.h"
#include "kobject/log.h"
#include "kobject/path.h"
#include "protocol/scalars.h"

namespace koine {
namespace {

void set_limits(const Settings& settings) {
  copy_limits() = {.nesting = settings.limits.nesting, .result_bytes = settings.limits.result_bytes};
  wire_limits() = {.integer_digits = settings.limits.integer_digits};
  stop_times() = {.grace = std::chrono::milliseconds(settings.waits.cleanup),
                  .background = std::chrono::milliseconds(settings.waits.background)};
  // A private daemon has no other work to protect, and the `koine` command keeps the time.
  if (settings.is_private()) stop_times().background = std::chrono::years(1);
}

LogFields fields_of_current_request() {
  const RequestActivity* const running = RequestActivity::current();
  return running != nullptr ? log_fields(running->request()) : LogFields();
}

void serve_private_client(const NetworkContext& network, SocketReaders& readers, Shutdown& shutdown) {
  const auto prepare = [&shutdown](Connection& connection) { live_for(connection, shutdown); };
  serve_socket({.loop = network.loop,
                .readers = readers,
                .open_links = network.open_links,
                .services = network.services,
                .prepare = prepare},
               network.services.settings.private_descriptor);
}

/// Builds the parts and serves until Shutdown ends the process, so none of them is ever destroyed.
[[noreturn]] void serve(const Settings& settings, const Inheritance& inheritance, IoLoop& loop, Listeners& listeners,
                        MethodTable& methods, MethodSubjects& subjects) {
  // Until they are set anew, only a node that waits for Valkey hears signals.
  std::function<void()> stop = [] { exit_after_log(EXIT_SUCCESS); };
  // Ctrl-C reaches a private daemon too, but it is for the `koine` command to act on.
  loop.on_signals({SIGTERM, SIGINT}, [&](int number) {
    if (number == SIGTERM || !settings.is_private()) stop();
  });
  std::function<void()> reload = [] {};
  loop.on_signals({SIGHUP}, [&](int) { reload(); });

  // Never unwound: their threads run on even where a later step fails.
  LocalCommons& commons = *new LocalCommons;
  Store& store = *open_store(settings, commons).release();
  ScriptHost& host = *new ScriptHost(settings.for_host(), commons);
  host.boot();
  host.open();
  log_crashes();
  guard_signals();
  Services services(settings, methods, commons, store, host);
  Subscriptions subscriptions(services);
  load_store(store, subscriptions.restoring(), host.threads(), loop);
  commons.tree.limit_bytes(settings.limits.registry_bytes);
  const auto close_sandboxes = [&workspaces = services.workspaces](const std::string& role, const std::string& user) {
    for (const auto& sandbox : workspaces.all_named({.token = role, .user = user})) workspaces.close(sandbox);
  };
  subjects.issued = new IssuedTokens(settings.network.roles, store, host.threads().timers(), close_sandboxes);
  subjects.tokens->accept(*subjects.issued);
  RouteTable routes;
  commons.backend = [&](const BackendCall& call) { return run_backend_call(call, *subjects.issued, routes, store); };
  Templates templates(settings, host.threads());
  Modules modules(settings, host, templates);
  subjects.modules = &modules;
  DetachedJobs jobs(services);
  services.jobs = &jobs;
  services.templates = &templates;
  services.is_module = [&modules](const Value& name) { return modules.has(path_text({&name, 1})); };
  services.owner_of = std::bind_front(&Modules::owner_of, &modules);
  subjects.subscriptions = &subscriptions;
  Health health(services);
  Supervisor supervisor(inheritance, loop, health);

  OpenLinks open_links(loop);
  Shutdown shutdown(services, loop, open_links);
  if (!settings.modules.empty()) shutdown.add_step([&] { modules.shut_down(); });
  shutdown.before_exit([&] { templates.shut_down(); });
  reload = [&] {
    listeners.reload_tls();
    modules.refresh_all([] {});
  };
  SocketReaders readers(loop, host.threads());
  NetworkContext network(loop, services, *subjects.tokens, routes, health, open_links);
  ClusterNode* const node = settings.cluster.valkey ? &ClusterNode::make(network, *subjects.tokens) : nullptr;
  services.cluster = node;
  const auto stop_now = [&] {
    supervisor.stopping();
    listeners.close();
    shutdown.stop();
  };
  stop = [&] {
    if (node == nullptr || !node->drain(stop_now)) return stop_now();
    supervisor.stopping(std::chrono::milliseconds(settings.cluster.drain_ms));
  };
  if (settings.watches_modules) watch_modules(settings.modules, modules);
  const auto admit_clients = [&] {
    if (services.stopping) return;
    listeners.start(network, readers, [&] { loop.post(stop); });
    if (settings.is_private()) serve_private_client(network, readers, shutdown);
    supervisor.ready();
  };
  const auto give_way = [&] {
    shutdown.fail_with(EXIT_FAILURE);
    stop_now();
  };
  const auto begin = [&] { node != nullptr ? node->join(admit_clients, give_way) : admit_clients(); };
  // The loop turns meanwhile, so that a signal ends a daemon whose module hangs.
  modules.refresh_all([&] { loop.post(begin); });
  loop.run();
}

/// The rest of --check-config: what only the engines and the file system can tell.
[[noreturn]] void finish_check(const Settings& settings) {
  const Engines engines(settings.for_host());
  auto folders = settings.modules;
  if (!settings.state.file.empty()) folders.push_back(settings.state.file.parent_path());
  for (const auto& folder : folders) {
    if (!std::filesystem::is_directory(folder)) throw Error(Fault::invalid, "there is no folder " + folder.string());
  }
  check_templates(settings);
  if (settings.cluster.valkey) Valkey::check(valkey_options(settings));
  std::cout << "the configuration is valid\n" << std::flush;
  exit_after_log(EXIT_SUCCESS);
}

}  // namespace
}  // namespace koine

int main(int argc, char** argv) {
  using namespace koine;
  MethodSubjects subjects;
  MethodTable methods;
  add_methods(methods, subjects);
  const auto read = read_settings(argc, argv, methods.grantable());
  if (const int* status = std::get_if<int>(&read)) return *status;
  const auto& settings = std::get<Settings>(read);
  try {
    const Inheritance inheritance = take_inheritance(settings);
    set_limits(settings);
    prepare_process(settings.is_private() || settings.check_only);
    start_logging(settings, fields_of_current_request);
    if (settings.is_private()) log_sinks().output = write_for_command;
    limit_logging_of_sandboxes();
    if (settings.is_private() && fcntl(settings.private_descriptor, F_SETFD, FD_CLOEXEC) != 0) {
      throw Error(Fault::invalid, "--private-fd names no open descriptor");
    }
    keep_own(settings.private_descriptor);
    IoLoop loop;
    Listeners listeners(settings, inheritance);
    Tokens tokens(settings.network, listeners.needs_token() ? inheritance.token : "");
    if (settings.cluster.valkey) ClusterNode::check(settings, listeners.takes_nodes());
    if (settings.check_only) finish_check(settings);
    listeners.bind();
    if (listeners.needs_token()) tokens.ensure_main_token();
    subjects.tokens = &tokens;
    serve(settings, inheritance, loop, listeners, methods, subjects);
  } catch (...) {
    log(LogLevel::critical, current_error().report());
  }
  exit_after_log(EXIT_FAILURE);
}
