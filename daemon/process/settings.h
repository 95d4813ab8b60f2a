#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/host_settings.h"
#include "protocol/address.h"
#include "store/valkey/valkey_address.h"
#include "worker/control/wishes.h"

namespace koine {

struct Limits {
  std::size_t message_bytes = std::size_t{64} << 20U;
  std::size_t result_bytes = std::size_t{256} << 20U;
  std::size_t nesting = 256;
  std::size_t integer_digits = 1'000'000;
  std::size_t batch = 1000;
  std::size_t connections = 10'000;
  std::size_t waiting_connections = 10'000;
  std::size_t queued_requests = 10'000;
  std::size_t workspace_threads = 1024;
  std::size_t pool_threads = 1024;
  std::size_t named_workspaces = 100'000;
  std::size_t isolated_workspaces = 1024;
  std::size_t handles = 1'000'000;
  std::size_t unsent_bytes = std::size_t{64} << 20U;
  std::size_t history_bytes = std::size_t{16} << 20U;
  std::size_t registry_bytes = std::size_t{4} << 30U;
  /// Of detached jobs: how many are kept, the output kept of each, and all that is kept of them together.
  std::size_t jobs = 1000;
  std::size_t job_output_bytes = std::size_t{4} << 20U;
  std::size_t job_bytes = std::size_t{256} << 20U;
};

/// In milliseconds.
struct Waits {
  std::int64_t request = 60'000;
  std::int64_t cleanup = 250;
  std::int64_t give_up = 1000;
  std::int64_t background = 5000;
  std::int64_t shutdown = 2000;
  std::int64_t auth = 5000;
  std::int64_t peer = 120'000;
  std::int64_t template_answer = 45'000;
  std::int64_t job_keep = 86'400'000;
};

/// What a scoped token may do. Each path or event name stands for itself and all that is under it.
struct TokenScope {
  using Paths = std::vector<std::vector<std::string>>;

  std::string name;
  std::filesystem::path token_file;
  std::vector<std::string> methods;
  Paths read;
  Paths write;
  Paths call;
  Paths subscribe;
  Paths emit;
  /// Each as `koine.route` was given it.
  std::vector<std::string> routes;
  /// With one, it may run code, in that template's sandboxes.
  std::string template_name;
  std::optional<std::int64_t> most_workspaces;
  std::optional<std::int64_t> most_requests_per_second;
  /// Only of an issued token, whose `name` is its role's. Tokens of one name and user own the same workspaces.
  std::string user;
};

struct NetworkSettings {
  std::filesystem::path token_file;
  std::vector<TokenScope> scopes;
  /// For issued tokens. A step `{user}` in a path stands for the user.
  std::vector<TokenScope> roles;
  std::filesystem::path static_folder;
  std::filesystem::path tls_cert;
  std::filesystem::path tls_key;
  bool allow_plaintext = false;
  /// Both in lower case.
  std::vector<std::string> origins;
  std::vector<std::string> hosts;
  /// As `SocketAddress::host` writes them.
  std::vector<std::string> proxies;
};

struct SandboxSettings {
  std::vector<std::filesystem::path> read{};
  std::vector<std::filesystem::path> write{};
  bool network = false;
};

struct StateSettings {
  /// Empty where nothing is stored.
  std::filesystem::path file{};
  TokenScope::Paths transient{};
  /// "always" or "second".
  std::string sync = "always";
};

struct ClusterSettings {
  /// Empty for a daemon that stands alone.
  std::optional<ValkeyAddress> valkey{};
  std::string name = "koine";
  std::string node{};
  /// Where the other nodes reach this one.
  std::optional<Address> advertise{};
  std::filesystem::path password_file{};
  /// The authorities that vouch for Valkey and the other nodes. Empty for the system's.
  std::filesystem::path ca_file{};
  /// How long a node may be silent before its workspaces are lost, and a write may wait for Valkey.
  std::int64_t lease_ms = 6000;
  std::int64_t write_ms = 5000;
  /// How long its jobs may go on after SIGTERM.
  std::int64_t drain_ms = 600'000;
  /// What Valkey keeps of the log behind the last snapshot.
  std::size_t log_bytes = std::size_t{16} << 20U;
  /// The replicas that must have a write before it is acknowledged.
  std::int64_t replicas = 0;
};

struct TemplateSettings {
  /// Empty for the daemon's.
  std::vector<std::string> engines{};
  /// Each replaces the daemon's option of that name.
  std::vector<EngineOption> engine_options{};
  /// The values of each are the libraries to load.
  std::vector<EngineOption> preloads{};
  /// The most that its workspaces get.
  ProcessLimits limits{};
  std::optional<SandboxSettings> sandbox{};
};

/// What the daemon was started with, less its Inheritance. Scripts may have changed the process's own since.
struct Surroundings {
  /// Each as NAME=VALUE.
  std::vector<std::string> environment{};
  std::filesystem::path folder{};
  unsigned umask = 0;
};

struct Settings {
  /// Empty where none was given. Every file and folder in these settings is absolute.
  std::vector<Address> listen;
  NetworkSettings network;
  StateSettings state;
  ClusterSettings cluster;
  std::vector<std::filesystem::path> modules;
  bool watches_modules = false;
  /// Empty where there is none.
  std::filesystem::path config_file;
  /// Both as in HostSettings.
  std::vector<std::string> engines;
  std::vector<EngineOption> engine_options;
  std::map<std::string, TemplateSettings, std::less<>> templates{{"default", {}}};
  Surroundings surroundings;
  /// The socket of the one client that a private daemon serves, or -1.
  int private_descriptor = -1;
  std::string log_level;
  std::string log_format = "text";
  bool check_only = false;
  Limits limits;
  Waits waits;

  [[nodiscard]] bool is_private() const { return private_descriptor >= 0; }
  [[nodiscard]] HostSettings for_host() const {
    return {.engines = engines,
            .engine_options = engine_options,
            .most_threads = limits.pool_threads,
            .most_attachments = limits.handles,
            .is_private = is_private()};
  }
};

}  // namespace koine
