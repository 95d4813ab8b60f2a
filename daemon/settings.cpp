#include "daemon/settings.h"

#include <CLI/CLI.hpp>

#include "kobject/text.h"

namespace koine {
namespace {

constexpr int usage_status = 2;

void add_limits(CLI::App& app, Limits& limits) {
  const auto add = [&](const char* name, std::size_t& limit, const char* summary) {
    return app.add_option(name, limit, summary)
        ->group("Limits")
        ->capture_default_str()
        ->check(CLI::PositiveNumber.description(""));
  };
  const auto add_size = [&](const char* name, std::size_t& limit, const char* summary) {
    add(name, limit, summary)->transform(CLI::AsSizeValue(false).description(""))->type_name("SIZE");
  };
  add_size("--max-message-bytes", limits.message_bytes,
           "The longest message from a client; 64MiB and the like are understood");
  add_size("--max-result-bytes", limits.result_bytes, "The largest result, captured output included");
  add_size("--max-unsent-bytes", limits.unsent_bytes, "What a connection may leave unread before its requests wait");
  add_size("--max-history-bytes", limits.history_bytes, "Changes kept for observers that resume");
  add("--max-nesting", limits.nesting, "The depth of lists and maps on the wire")->check(CLI::Range(1, 1024));
  add("--max-integer-digits", limits.integer_digits, "The digits of one integer on the wire");
  add("--max-batch", limits.batch, "Members of one batch");
  add("--max-connections", limits.connections, "Open connections");
  add("--max-queued-requests", limits.queued_requests,
      "Unanswered requests of a connection before it is no longer read");
  add("--max-workspace-threads", limits.workspace_threads, "Workspaces that hold a thread");
  add("--max-pool-threads", limits.pool_threads, "Threads for other requests, and for calls that are handed over");
  add("--max-named-workspaces", limits.named_workspaces, "Named workspaces");
  add("--max-handles", limits.handles, "Handles in one workspace");
}

void add_waits(CLI::App& app, Waits& waits) {
  const auto add = [&](const char* name, std::int64_t& wait, const char* summary) {
    app.add_option(name, wait, summary)
        ->group("Times")
        ->capture_default_str()
        ->check(CLI::Range(0, 86'400'000).description(""));
  };
  add("--timeout-ms", waits.request, "The deadline of a request that gives none; 0 for no deadline");
  add("--cleanup-ms", waits.cleanup, "How long cleanup blocks may run after a stop");
  add("--give-up-ms", waits.give_up, "How long a stop may take before the reply says stopped: false");
  add("--background-ms", waits.background, "How long a timer or job may run once no request waits for it");
  add("--shutdown-ms", waits.shutdown,
      "How long running work may go on after SIGTERM; each engine's exit hooks get half as long");
}

void add_engine_setting(Settings& settings, const std::string& text) {
  const auto dot = text.find('.');
  const auto equals = text.find('=');
  if (equals == std::string::npos || dot >= equals) {
    throw std::invalid_argument("--engine-option takes ENGINE.SETTING=VALUE, not '" + text + "'");
  }
  settings.engine_settings[lower_case(text.substr(0, dot))][text.substr(dot + 1, equals - dot - 1)].push_back(
      text.substr(equals + 1));
}

}  // namespace

std::variant<Settings, int> read_settings(int argc, char** argv) {
  Settings settings;
  std::vector<std::string> addresses;
  std::vector<std::string> engine_options;

  CLI::App app("Hosts JavaScript, Python and Ruby in one process, behind JSON-RPC.", "koined");
  app.set_version_flag("--version", KOINE_VERSION);
  auto* listen =
      app.add_option("--listen", addresses, "Where to listen; repeatable. Default: unix:$XDG_RUNTIME_DIR/koine.sock")
          ->type_name("ADDRESS");
  app.add_option("--engines", settings.engines, "The engines to start, with commas between. Default: all")
      ->delimiter(',')
      ->type_name("NAMES");
  app.add_option("--engine-option", engine_options, "A setting of one engine, such as python.paths=DIR; repeatable")
      ->type_name("ENGINE.SETTING=VALUE");
  app.add_option("--private-fd", settings.private_descriptor,
                 "Serve only this inherited socket, and end as a program does")
      ->excludes(listen)
      ->check(CLI::NonNegativeNumber.description(""));
  app.add_option("--log-level", settings.log_level, "Default: info, and warn for a private daemon")
      ->transform(CLI::IsMember({"trace", "debug", "info", "warn", "error", "critical", "off"}, CLI::ignore_case));
  add_limits(app, settings.limits);
  add_waits(app, settings.waits);

  try {
    app.parse(argc, argv);
    if (addresses.empty() && !settings.is_private()) addresses.push_back(default_address());
    for (const std::string& address : addresses) settings.listen.push_back(parse_address(address));
    for (const std::string& option : engine_options) add_engine_setting(settings, option);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_status;
  } catch (const std::invalid_argument& error) {
    std::cerr << "koined: " << error.what() << '\n';
    return usage_status;
  }
  if (settings.log_level.empty()) settings.log_level = settings.is_private() ? "warn" : "info";
  return settings;
}

}  // namespace koine
