#include "daemon/config/command_line.h"

#include <CLI/CLI.hpp>
#include <cstring>

#include "daemon/config/config_file.h"
#include "daemon/process/inheritance.h"
#include "daemon/transport/socket_address.h"
#include "kobject/text.h"

namespace koine {
namespace {

namespace fs = std::filesystem;

constexpr int usage_status = 2;
constexpr const char* command_line_only = "Command line only";

void add_limits(CLI::App& app, Limits& limits) {
  const auto add = [&](const char* name, std::size_t& limit, const char* summary) {
    return app.add_option(name, limit, summary)
        ->group("Limits")
        ->capture_default_str()
        ->check(CLI::Range(std::int64_t{1}, std::int64_t{1} << 48).description(""));
  };
  const auto add_size = [&](const char* name, std::size_t& limit, const char* summary) {
    add(name, limit, summary)->transform(CLI::AsSizeValue(false).description(""))->type_name("SIZE");
  };
  add_size("--max-message-bytes", limits.message_bytes,
           "The longest message from a client; 64MiB and the like are understood");
  add_size("--max-result-bytes", limits.result_bytes, "The largest result, captured output included");
  add_size("--max-unsent-bytes", limits.unsent_bytes, "What a connection may leave unread before its requests wait");
  add_size("--max-history-bytes", limits.history_bytes, "Changes kept for observers that resume");
  add_size("--max-registry-bytes", limits.registry_bytes, "The plain data in the registry");
  add_size("--max-job-output-bytes", limits.job_output_bytes, "The output that is kept of one detached job");
  add_size("--max-job-bytes", limits.job_bytes, "The output and results that are kept of all detached jobs");
  add("--max-jobs", limits.jobs, "Detached jobs that run or are kept");
  add("--max-nesting", limits.nesting, "The depth of lists and maps on the wire")->check(CLI::Range(1, 1024));
  add("--max-integer-digits", limits.integer_digits, "The digits of one integer on the wire");
  add("--max-batch", limits.batch, "Members of one batch");
  add("--max-connections", limits.connections, "Open connections");
  add("--max-waiting-connections", limits.waiting_connections,
      "Network connections that have shown no token yet, or are between two HTTP requests");
  add("--max-queued-requests", limits.queued_requests,
      "Unanswered requests of a connection before it is no longer read");
  add("--max-workspace-threads", limits.workspace_threads, "Workspaces that hold a thread");
  add("--max-pool-threads", limits.pool_threads, "Threads for other requests, and for calls that are handed over");
  add("--max-named-workspaces", limits.named_workspaces, "Named workspaces");
  add("--max-isolated-workspaces", limits.isolated_workspaces, "Workspaces that are processes of their own");
  add("--max-handles", limits.handles, "Handles in one workspace");
}

void add_waits(CLI::App& app, Waits& waits) {
  const auto add = [&](const char* name, std::int64_t& wait, const char* summary, int least = 0) {
    app.add_option(name, wait, summary)
        ->group("Times")
        ->capture_default_str()
        ->check(CLI::Range(least, 86'400'000).description(""));
  };
  add("--timeout-ms", waits.request, "The deadline of a request that gives none; 0 for no deadline");
  add("--cleanup-ms", waits.cleanup, "How long cleanup blocks may run after a stop");
  add("--give-up-ms", waits.give_up, "How long a stop may take before the reply says stopped: false");
  add("--background-ms", waits.background, "How long a timer or job may run once no request waits for it");
  add("--shutdown-ms", waits.shutdown,
      "How long running work may go on after SIGTERM; each engine's exit hooks get half as long");
  add("--template-ms", waits.template_answer, "How long a template may take to load, or to fork a workspace", 1);
  add("--job-keep-ms", waits.job_keep, "How long a detached job is kept once it has ended", 1);
  add("--auth-ms", waits.auth, "How long a network client may take to show its token", 1);
  add("--peer-ms", waits.peer, "How long a network client may be unreachable, or stall, before it is dropped", 1);
}

/// A script may change the working directory, so paths are made absolute at once.
template <typename Target>
CLI::Option* add_path(CLI::App& app, const char* name, Target& target, const char* kind, const char* summary) {
  return app.add_option(name, target, summary)->type_name(kind)->transform([](const std::string& path) {
    if (path.empty()) throw CLI::ValidationError("the path is empty");
    return fs::absolute(path).string();
  });
}

std::string checked_origin(const std::string& text) {
  std::string origin = lower_case(text);
  if (origin.ends_with('/')) origin.pop_back();
  const auto scheme_end = origin.find("://");
  if (scheme_end == std::string::npos || origin.find_first_of("/* ", scheme_end + 3) != std::string::npos) {
    throw CLI::ValidationError("'" + text + "' is no origin: write SCHEME://HOST or SCHEME://HOST:PORT");
  }
  // Browsers leave out a scheme's own port.
  if ((origin.starts_with("http:") && origin.ends_with(":80")) ||
      (origin.starts_with("https:") && origin.ends_with(":443"))) {
    origin.erase(origin.rfind(':'));
  }
  return origin;
}

std::string checked_host(const std::string& text) {
  if (text.empty() || text.find_first_of(":/* ") != std::string::npos) {
    throw CLI::ValidationError("'" + text + "' is no host name: give it with no scheme, port or wildcard");
  }
  return lower_case(text);
}

std::string checked_proxy(const std::string& text) {
  const auto address = SocketAddress::parse(text);
  if (!address) throw CLI::ValidationError("'" + text + "' is no IP address: give it in numbers, with no port");
  return address->host();
}

void add_network(CLI::App& app, NetworkSettings& network) {
  for (CLI::Option* option :
       {add_path(app, "--token-file", network.token_file, "FILE",
                 "The token of network clients. Default: $KOINE_TOKEN, else one made in $XDG_RUNTIME_DIR/koine.token"),
        add_path(app, "--tls-cert", network.tls_cert, "FILE", "The PEM certificate chain for tls: and https:"),
        add_path(app, "--tls-key", network.tls_key, "FILE", "Its PEM key"),
        add_path(app, "--static", network.static_folder, "DIR",
                 "A folder that the HTTP listeners serve, with no token"),
        app.add_flag("--allow-plaintext", network.allow_plaintext, "Let tcp: and http: listen beyond loopback"),
        app.add_option("--allow-origin", network.origins, "A web origin whose pages may connect; repeatable")
            ->type_name("ORIGIN")
            ->transform(checked_origin),
        app.add_option("--allow-host", network.hosts, "A name by which HTTP clients reach the daemon; repeatable")
            ->type_name("NAME")
            ->transform(checked_host),
        app.add_option("--trust-proxy", network.proxies, "A proxy whose X-Forwarded-For is believed; repeatable")
            ->type_name("IP")
            ->transform(checked_proxy)}) {
    option->group("Network");
  }
}

void add_state(CLI::App& app, StateSettings& state) {
  const auto read_paths = [&state](const std::vector<std::string>& texts) {
    std::ranges::transform(texts, std::back_inserter(state.transient), steps_of);
  };
  for (CLI::Option* option :
       {add_path(app, "--state-file", state.file, "FILE", "Where the registry's plain data is kept between runs"),
        app.add_option_function<std::vector<std::string>>("--transient", read_paths,
                                                          "A subtree that is not stored; repeatable")
            ->type_name("PATH"),
        app.add_option("--state-sync", state.sync, "When writes reach the disk. Default: always, before each reply")
            ->transform(CLI::IsMember({"always", "second"}, CLI::ignore_case))}) {
    option->group("Stored state");
  }
}

/// It is part of keys in Valkey, and of what nodes and clients tell each other.
std::string checked_cluster_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || std::strchr("-_.", letter); };
  if (text.empty() || text.size() > 64 || !std::ranges::all_of(text, is_plain)) {
    throw CLI::ValidationError("'" + text + "' is no name: use 1 to 64 letters, digits, dots, dashes and underscores");
  }
  return text;
}

void add_cluster(CLI::App& app, ClusterSettings& cluster) {
  const auto add_number = [&](const char* name, std::int64_t& number, const char* summary, int least) {
    return app.add_option(name, number, summary)
        ->capture_default_str()
        ->check(CLI::Range(least, 86'400'000).description(""));
  };
  const auto read_valkey = [&cluster](const std::string& text) { cluster.valkey = parse_valkey_address(text); };
  const auto read_advertised = [&cluster](const std::string& text) { cluster.advertise = parse_address(text); };
  for (CLI::Option* option :
       {app.add_option_function<std::string>("--cluster", read_valkey, "Join the cluster on that Valkey")
            ->type_name("URL"),
        app.add_option("--cluster-name", cluster.name, "Keeps apart the clusters on one Valkey")
            ->type_name("NAME")
            ->capture_default_str()
            ->transform(checked_cluster_word),
        app.add_option("--node", cluster.node, "This node's name, which no other of the cluster may have")
            ->type_name("NAME")
            ->transform(checked_cluster_word),
        app.add_option_function<std::string>("--advertise", read_advertised, "Where the other nodes reach this one")
            ->type_name("ADDRESS"),
        add_path(app, "--cluster-password-file", cluster.password_file, "FILE", "Valkey's password"),
        add_path(app, "--cluster-ca-file", cluster.ca_file, "FILE",
                 "The PEM certificates that vouch for Valkey and the other nodes. Default: the system's"),
        add_number("--cluster-replicas", cluster.replicas, "Valkey's replicas that must have a write", 0),
        add_number("--cluster-lease-ms", cluster.lease_ms, "How long a node may be silent before it counts as dead",
                   500),
        add_number("--cluster-write-ms", cluster.write_ms, "The longest that a write waits for Valkey", 1),
        add_number("--cluster-drain-ms", cluster.drain_ms, "How long a node's jobs may go on after SIGTERM", 0),
        app.add_option("--cluster-log-bytes", cluster.log_bytes, "The log that is kept behind the last snapshot")
            ->capture_default_str()
            ->transform(CLI::AsSizeValue(false).description(""))
            ->type_name("SIZE")}) {
    option->group("Cluster");
  }
}

void check_cluster(const Settings& settings) {
  const ClusterSettings& cluster = settings.cluster;
  const auto require = [](bool holds, const char* cause) {
    if (!holds) throw std::invalid_argument(cause);
  };
  if (!cluster.valkey)
    return require(cluster.node.empty() && !cluster.advertise, "--node and --advertise need --cluster");
  require(settings.state.file.empty(),
          "--cluster and --state-file exclude each other, since Valkey keeps a cluster's state. "
          "`koine restore FILE` loads a state file into it");
  require(!settings.is_private(), "a private daemon cannot join a cluster");
  require(!cluster.node.empty(), "--cluster needs --node, this node's name");
  require(cluster.advertise.has_value(), "--cluster needs --advertise, where the other nodes reach this one");
  require(cluster.advertise->transport == Address::Transport::tcp && cluster.advertise->port != 0 &&
              cluster.advertise->framing == Framing::lines,
          "--advertise takes tls:HOST:PORT, or tcp:HOST:PORT on loopback");
  require(!cluster.valkey->tls || cluster.valkey->master_name.empty() || !cluster.ca_file.empty(),
          "Sentinel over TLS needs --cluster-ca-file, since the servers' names are not known beforehand");
}

void add_general(CLI::App& app, Settings& settings) {
  const auto read_addresses = [&settings](const std::vector<std::string>& texts) {
    std::ranges::transform(texts, std::back_inserter(settings.listen), parse_address);
  };
  app.add_option_function<std::vector<std::string>>(
         "--listen", read_addresses, "Where to listen; repeatable. Default: unix:$XDG_RUNTIME_DIR/koine.sock")
      ->type_name("ADDRESS");
  app.add_option("--engines", settings.engines, "The engines to start, with commas between. Default: all")
      ->delimiter(',')
      ->type_name("NAMES");
  add_path(app, "--modules", settings.modules, "DIR", "A folder of modules to load; repeatable");
  app.add_flag("--watch", settings.watches_modules, "Reload a module when one of its files is saved");
  app.add_option("--log-level", settings.log_level, "Default: info, and warn for a private daemon")
      ->transform(CLI::IsMember({"trace", "debug", "info", "warn", "error", "critical", "off"}, CLI::ignore_case));
  app.add_option("--log-format", settings.log_format, "Default: text")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
}

void add_engine_setting(Settings& settings, const std::string& text) {
  const auto dot = text.find('.');
  const auto equals = text.find('=');
  if (equals == std::string::npos || dot >= equals) {
    throw std::invalid_argument("--engine-option takes ENGINE.SETTING=VALUE, not '" + text + "'");
  }
  settings.engine_options.push_back({.engine = text.substr(0, dot),
                                     .name = text.substr(dot + 1, equals - dot - 1),
                                     .values = {text.substr(equals + 1)}});
}

/// A path in the file is read from the file's own folder.
std::string anchored(const std::string& value, const CLI::Option& option, const fs::path& folder) {
  const std::string kind = option.get_type_name();
  constexpr std::string_view unix_scheme = "unix:";
  if (kind == "ADDRESS" && value.starts_with(unix_scheme) && value != unix_scheme) {
    return std::string(unix_scheme) + (folder / value.substr(unix_scheme.size())).string();
  }
  return (kind == "FILE" || kind == "DIR") && !value.empty() ? (folder / value).string() : value;
}

/// A key of the file is the flag of that name, and so has the same checks.
void apply_config(CLI::App& app, Settings& settings, const fs::path& path,
                  std::span<const std::string_view> grantable) {
  ConfigFile file = read_config_file(path, grantable);
  for (const ConfigEntry& entry : file.entries) {
    CLI::Option* const option = app.get_option_no_throw("--" + entry.key);
    if (option == nullptr || option->get_group() == command_line_only) {
      throw std::invalid_argument(entry.place + "there is no setting '" + entry.key + "'; koined --help lists them");
    }
    if (option->count() > 0 || entry.values.empty()) continue;
    try {
      for (const std::string& value : entry.values) option->add_result(anchored(value, *option, path.parent_path()));
      option->run_callback();
    } catch (const std::exception& error) {
      throw std::invalid_argument(entry.place + error.what());
    }
  }
  std::ranges::move(file.engine_options, std::back_inserter(settings.engine_options));
  for (auto& [name, wanted] : file.templates) settings.templates[name] = std::move(wanted);
  settings.network.scopes = std::move(file.scopes);
  settings.network.roles = std::move(file.roles);
  settings.config_file = path;
}

}  // namespace

std::variant<Settings, int> read_settings(int argc, char** argv, std::span<const std::string_view> grantable) {
  Settings settings;
  fs::path config;
  std::vector<std::string> engine_options;

  CLI::App app("Hosts JavaScript, Python and Ruby in one process, behind JSON-RPC.", "koined");
  add_general(app, settings);
  add_network(app, settings.network);
  add_state(app, settings.state);
  add_cluster(app, settings.cluster);
  add_limits(app, settings.limits);
  add_waits(app, settings.waits);
  for (CLI::Option* option :
       {app.set_help_flag("-h,--help", "Print this help and exit"), app.set_version_flag("--version", KOINE_VERSION),
        add_path(app, "--config", config, "FILE", "A TOML file whose keys are the flags above; flags win over it"),
        app.add_flag("--check-config", settings.check_only, "Check the settings and the files they name, and exit"),
        app.add_option("--engine-option", engine_options, "A setting of one engine, as in python.paths=DIR; repeatable")
            ->type_name("ENGINE.SETTING=VALUE"),
        app.add_option("--private-fd", settings.private_descriptor,
                       "Serve only this inherited socket, and end as a program does")
            ->excludes("--listen")
            ->check(CLI::NonNegativeNumber.description(""))}) {
    option->group(command_line_only);
  }

  try {
    app.parse(argc, argv);
    for (const std::string& option : engine_options) add_engine_setting(settings, option);
    if (!config.empty()) apply_config(app, settings, config, grantable);
    check_cluster(settings);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_status;
  } catch (const std::invalid_argument& error) {
    std::cerr << "koined: " << error.what() << '\n';
    return usage_status;
  }
  settings.surroundings = note_surroundings();
  if (settings.is_private()) settings.listen.clear();
  if (settings.log_level.empty()) settings.log_level = settings.is_private() || settings.check_only ? "warn" : "info";
  return settings;
}

}  // namespace koine
