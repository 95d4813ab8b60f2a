#include "daemon/modules/own_files.h"

#include <algorithm>

#include "host/engines.h"

namespace koine {
namespace {

namespace fs = std::filesystem;

/// Engines know some files by the path that they were asked for, and others by the real one.
bool lies_in(const fs::path& file, const fs::path& folder) {
  std::error_code gone;
  return std::ranges::any_of(std::array{folder.lexically_normal(), fs::weakly_canonical(folder, gone)},
                             [&](const fs::path& start) {
                               const fs::path inner = file.lexically_normal().lexically_relative(start);
                               return !inner.empty() && (inner == "." || std::ranges::none_of(inner, is_kept_by_tools));
                             });
}

bool is_folder_module(const ModuleSource& source) { return source.entry != source.origin && !source.initialise; }

bool is_own_file(const fs::path& file, const ModuleSource& source, const Catalogue& catalogue) {
  if (lies_in(file, source.origin)) return true;
  const auto holds_it = [&](const auto& other) {
    return is_folder_module(other.second) && lies_in(file, other.second.origin);
  };
  return lies_in(file, source.origin.parent_path()) && std::ranges::none_of(catalogue, holds_it);
}

}  // namespace

bool is_kept_by_tools(const fs::path& name) {
  constexpr std::array folders{"node_modules", "site-packages", "vendor", "__pycache__"};
  return name.native().starts_with('.') || std::ranges::count(folders, name.native()) > 0;
}

void forget_helpers(std::span<const std::string> names, const Catalogue& catalogue, const Engines& engines) {
  if (names.empty()) return;
  for (Engine* engine : engines.all()) {
    std::vector<std::string> files = engine->loaded_files();
    std::erase_if(files, [&](const fs::path& file) {
      const auto has_it = [&](const std::string& name) { return is_own_file(file, catalogue.at(name), catalogue); };
      // Native code cannot be loaded twice.
      return file.extension() == ".so" || file.extension() == ".node" || std::ranges::none_of(names, has_it);
    });
    if (!files.empty()) engine->forget_files(files);
  }
}

std::set<std::string> modules_of(const std::set<fs::path>& changed, const Catalogue& catalogue,
                                 const Engines& engines) {
  std::set<fs::path> imported;
  for (Engine* engine : engines.all()) {
    for (const std::string& file : engine->loaded_files()) imported.insert(file);
  }
  std::set<std::string> names;
  for (const fs::path& file : changed) {
    std::error_code gone;
    const bool is_imported = imported.contains(file) || imported.contains(fs::weakly_canonical(file, gone));
    const Engine* const engine = engines.for_file(file);
    // What a module writes beside its code must not reload it.
    if (!is_imported && engine == nullptr && file.filename() != "module.toml") continue;
    const auto is_its_entry = [&](const auto& entry) { return entry.second.origin == file; };
    const bool is_helper = is_imported || std::ranges::none_of(catalogue, is_its_entry);
    for (const auto& [name, source] : catalogue) {
      const bool may_import =
          is_helper && !source.initialise && (engine == nullptr || engine->info().name == source.language);
      if (lies_in(file, source.origin) || (may_import && is_own_file(file, source, catalogue))) names.insert(name);
    }
  }
  return names;
}

}  // namespace koine
