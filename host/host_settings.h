#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace koine {

struct EngineOption {
  /// By any of its names.
  std::string engine;
  std::string name;
  std::vector<std::string> values;
  /// "FILE:LINE: " where the configuration file gave it.
  std::string place{};
};

struct HostSettings {
  /// Empty for every engine that is found.
  std::vector<std::string> engines{};
  /// Those from flags come first, and win over those from the file.
  std::vector<EngineOption> engine_options{};
  /// Each replaces whatever those gave for its name.
  std::vector<EngineOption> overriding_options{};
  /// In each pool.
  std::size_t most_threads = 0;
  /// The observers, listeners and jobs of one workspace.
  std::size_t most_attachments = 0;
  /// See `Host::is_private` and `Host::is_forkable`.
  bool is_private = false;
  bool is_forkable = false;
};

}  // namespace koine
