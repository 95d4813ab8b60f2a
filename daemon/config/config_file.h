#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/process/settings.h"

namespace koine {

struct ConfigEntry {
  std::string key;
  /// As they would be typed after a flag.
  std::vector<std::string> values;
  /// "FILE:LINE: ", to start a message.
  std::string place;
};

struct ConfigFile {
  /// The top-level keys, spelt as flags are.
  std::vector<ConfigEntry> entries;
  /// From each `[engine.NAME]`.
  std::vector<EngineOption> engine_options;
  /// From each `[template.NAME]`.
  std::map<std::string, TemplateSettings> templates;
  /// From each `[[token]]`.
  std::vector<TokenScope> scopes;
  std::vector<TokenScope> roles;
};

/// Throws std::invalid_argument, with the file and the line.
ConfigFile read_config_file(const std::filesystem::path& path, std::span<const std::string_view> grantable);

/// The steps of a dotted path that stands for all that is under it. Throws.
std::vector<std::string> steps_of(const std::string& path);

}  // namespace koine
