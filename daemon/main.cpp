#include <fcntl.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "daemon/access/tokens.h"
#include "daemon/host/runtime.h"
#include "daemon/methods/methods.h"
#include "daemon/modules/modules.h"
#include "daemon/process/crash_log.h"
#include "daemon/process/descriptors.h"
#include "daemon/process/health.h"
#include "daemon/process/logging.h"
#include "daemon/process/private_client.h"
#include "daemon/process/process.h"
#include "daemon/process/shutdown.h"
#include "daemon/process/signal_guard.h"
#include "daemon/process/supervisor.h"
#include "daemon/session/connection.h"
#include "daemon/session/services.h"
#include "daemon/transport/listeners.h"
#include "daemon/transport/loan_watch.h"
#include "daemon/transport/socket_link.h"
#include "kobject/log.h"

namespace koine {
namespace {

void serve_private_client(const Gate& gate, LoanWatch& loans, Shutdown& shutdown) {
  const auto prepare = [&shutdown](Connection& connection) { live_for(connection, shutdown); };
  serve_socket(
      {.loop = gate.loop, .loans = loans, .roster = gate.roster, .services = gate.services, .prepare = prepare},
      gate.services.settings.private_descriptor);
}

/// Builds the parts and serves until Shutdown ends the process, so none of them is ever destroyed.
[[noreturn]] void serve(const Settings& settings, const Inheritance& inheritance, const Tokens& tokens, IoLoop& loop,
                        Listeners& listeners) {
  std::function<void()> stop;
  // Ctrl-C reaches a private daemon too, but it is for the `koine` command to act on.
  loop.on_signals({SIGTERM, SIGINT}, [&](int number) {
    if (number == SIGTERM || !settings.is_private()) stop();
  });
  std::function<void()> reload;
  loop.on_signals({SIGHUP}, [&](int) { reload(); });

  // Never unwound: its threads run on even where a later step fails.
  Runtime& runtime = *new Runtime(settings, Engines(settings));
  runtime.start();
  log_crashes();
  guard_signals();
  Services services(settings, runtime);
  Modules modules(runtime);
  add_methods(services, modules);
  tokens.add_auth_method(services.methods);
  Health health(services);
  Supervisor supervisor(inheritance, loop, health);

  Roster roster(loop);
  Shutdown shutdown(services, loop, roster);
  if (!settings.modules.empty()) shutdown.add_step([&] { modules.shut_down(); });
  reload = [&] {
    listeners.reload_tls();
    modules.refresh_all([] {});
  };
  stop = [&] {
    supervisor.stopping();
    listeners.close();
    shutdown.stop();
  };
  LoanWatch loans(runtime.timers());
  Gate gate(loop, services, tokens, health, roster);
  const auto admit_clients = [&] {
    if (services.stopping) return;
    listeners.start(gate, loans, [&] { loop.post(stop); });
    if (settings.is_private()) serve_private_client(gate, loans, shutdown);
    supervisor.ready();
  };
  // The loop turns meanwhile, so that a signal ends a daemon whose module hangs.
  modules.refresh_all([&] { loop.post(admit_clients); });
  loop.run();
}

/// The rest of --check-config: what only the engines and the file system can tell.
[[noreturn]] void finish_check(const Settings& settings) {
  const Engines engines(settings);
  for (const auto& folder : settings.modules) {
    if (!std::filesystem::is_directory(folder)) throw Error(Fault::invalid, "there is no folder " + folder.string());
  }
  std::cout << "the configuration is valid\n" << std::flush;
  exit_after_log(EXIT_SUCCESS);
}

}  // namespace
}  // namespace koine

int main(int argc, char** argv) {
  using namespace koine;
  const auto read = read_settings(argc, argv);
  if (const int* status = std::get_if<int>(&read)) return *status;
  const auto& settings = std::get<Settings>(read);
  try {
    const Inheritance inheritance = take_inheritance(settings);
    prepare_process(settings);
    start_logging(settings);
    if (settings.is_private() && fcntl(settings.private_descriptor, F_SETFD, FD_CLOEXEC) != 0) {
      throw Error(Fault::invalid, "--private-fd names no open descriptor");
    }
    keep_own(settings.private_descriptor);
    IoLoop loop;
    Listeners listeners(settings, inheritance);
    Tokens tokens(settings.network, listeners.needs_token() ? inheritance.token : "");
    if (settings.check_only) finish_check(settings);
    listeners.bind();
    if (listeners.needs_token()) tokens.ensure_main_token();
    serve(settings, inheritance, tokens, loop, listeners);
  } catch (...) {
    log(LogLevel::critical, current_error().report());
  }
  exit_after_log(EXIT_FAILURE);
}
