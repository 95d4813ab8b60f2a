#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "kobject/plugin.h"

namespace koine {

class Engines;

/// What the files say of a module, before any of it has run.
struct ModuleSource {
  std::string name;
  /// Its file or folder.
  std::filesystem::path origin;
  std::string version{};
  std::vector<std::string> depends{};
  /// A script has both of these, and a C++ module only `initialise`.
  std::filesystem::path entry{};
  std::string language{};
  decltype(NativeModule::initialise) initialise{};
  /// How many isolated workspaces it runs in, and from which template. With none it runs in the common process.
  std::size_t processes = 0;
  std::string template_name{};
  /// Why it cannot be loaded, or empty.
  std::string problem{};
};

using Catalogue = std::map<std::string, ModuleSource>;

/// Throws where a folder cannot be read.
Catalogue find_modules(const std::vector<std::filesystem::path>& folders, const Engines& engines);

/// All the names, each after those that it depends on and otherwise sorted. Gives those in a ring their `problem`.
std::vector<std::string> settle_order(Catalogue& catalogue);

}  // namespace koine
