#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "kobject/engine.h"
#include "protocol/address.h"

namespace koine {

struct Limits {
  std::size_t message_bytes = std::size_t{64} << 20U;
  std::size_t result_bytes = std::size_t{256} << 20U;
  std::size_t nesting = 256;
  std::size_t integer_digits = 1'000'000;
  std::size_t batch = 1000;
  std::size_t connections = 10'000;
  std::size_t queued_requests = 10'000;
  std::size_t workspace_threads = 1024;
  std::size_t pool_threads = 1024;
  std::size_t named_workspaces = 100'000;
  std::size_t handles = 1'000'000;
  std::size_t unsent_bytes = std::size_t{64} << 20U;
  std::size_t history_bytes = std::size_t{16} << 20U;
};

/// In milliseconds.
struct Waits {
  std::int64_t request = 60'000;
  std::int64_t cleanup = 250;
  std::int64_t give_up = 1000;
  std::int64_t background = 5000;
  std::int64_t shutdown = 2000;
};

struct Settings {
  std::vector<Address> listen;
  /// Empty for every engine that is found.
  std::vector<std::string> engines;
  /// By the name that the user gave the engine.
  std::map<std::string, EngineSettings> engine_settings;
  /// The socket of the one client that a private daemon serves, or -1.
  int private_descriptor = -1;
  std::string log_level;
  Limits limits;
  Waits waits;

  [[nodiscard]] bool is_private() const { return private_descriptor >= 0; }
};

/// The settings, or the status to exit with after help, the version or a mistake has been printed.
std::variant<Settings, int> read_settings(int argc, char** argv);

}  // namespace koine
