#include "daemon/modules/catalogue.h"

#include <set>

#include "daemon/modules/manifest.h"
#include "host/engines.h"
#include "kobject/text.h"

namespace koine {
namespace {

namespace fs = std::filesystem;

std::vector<ModuleSource> native_modules(const fs::path& library) {
  std::vector<ModuleSource> found;
  for (NativeModule& module : load_plugin(library).modules) {
    found.push_back({.name = std::move(module.name),
                     .origin = library,
                     .depends = std::move(module.depends),
                     .initialise = std::move(module.initialise)});
  }
  return found;
}

std::vector<ModuleSource> modules_at(const fs::path& origin, const Engines& engines) {
  const bool is_folder = fs::is_directory(origin);
  ModuleSource source{.name = is_folder ? origin.filename() : origin.stem(), .origin = origin};
  try {
    if (is_folder) {
      if (!fs::exists(origin / "module.toml")) return {};
      read_manifest(origin / "module.toml", source);
    } else if (lower_case(origin.extension().string()) == ".so") {
      return native_modules(origin);
    } else {
      source.entry = origin;
    }
    if (const Engine* engine = engines.for_file(source.entry)) {
      source.language = engine->info().name;
    } else if (is_folder) {
      source.problem = "no engine here runs its entry, " + source.entry.string();
    } else {
      return {};
    }
  } catch (...) {
    source.problem = current_error().what();
  }
  return {source};
}

/// Adds `name` to `order` after all that it needs, unless it has been `seen`.
void place(const Catalogue& catalogue, const std::string& name, std::set<std::string>& seen,
           std::vector<std::string>& order) {
  if (!catalogue.contains(name) || !seen.insert(name).second) return;
  for (const std::string& needed : catalogue.at(name).depends) place(catalogue, needed, seen, order);
  order.push_back(name);
}

}  // namespace

Catalogue find_modules(const std::vector<fs::path>& folders, const Engines& engines) {
  std::set<fs::path> origins;
  for (const fs::path& folder : folders) {
    std::error_code problem;
    for (const auto& entry : fs::directory_iterator(folder, problem)) {
      // Editors keep their locks and drafts in hidden files.
      if (!entry.path().filename().string().starts_with('.')) origins.insert(entry.path());
    }
    if (problem)
      throw Error(Fault::not_found, "cannot read the modules in " + folder.string() + ": " + problem.message());
  }
  Catalogue catalogue;
  for (const fs::path& origin : origins) {
    for (const ModuleSource& source : modules_at(origin, engines)) {
      const auto [known, is_new] = catalogue.try_emplace(source.name, source);
      if (!is_new)
        known->second.problem = "both " + known->second.origin.string() + " and " + origin.string() + " have its name";
    }
  }
  return catalogue;
}

std::vector<std::string> settle_order(Catalogue& catalogue) {
  std::set<std::string> placed;
  std::vector<std::string> order;
  for (auto& [name, source] : catalogue) {
    std::set<std::string> reached;
    std::vector<std::string> needs;
    for (const std::string& needed : source.depends) place(catalogue, needed, reached, needs);
    if (reached.contains(name)) source.problem = "its dependencies form a ring that leads back to it";
    place(catalogue, name, placed, order);
  }
  return order;
}

}  // namespace koine
