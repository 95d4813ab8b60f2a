#include "daemon/config/config_file.h"

#include <toml++/toml.h>

#include <cstring>
#include <fstream>
#include <set>

#include "kobject/path.h"
#include "kobject/text.h"

namespace koine {
namespace {

namespace fs = std::filesystem;

std::string place_of(const toml::source_region& region) {
  return *region.path + ':' + std::to_string(region.begin.line) + ": ";
}

[[noreturn]] void refuse(const toml::node& node, const std::string& cause) {
  throw std::invalid_argument(place_of(node.source()) + cause);
}

/// Calls `visit` with each key as a flag would spell it.
void for_each_key(const toml::table& table, const std::function<void(const std::string&, const toml::node&)>& visit) {
  std::set<std::string> seen;
  for (const auto& [written, node] : table) {
    std::string key = lower_case(written.str());
    std::ranges::replace(key, '_', '-');
    if (!seen.insert(key).second) refuse(node, "'" + key + "' is given twice");
    visit(key, node);
  }
}

std::string text_of(const std::string& key, const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* boolean = node.as_boolean()) return boolean->get() ? "true" : "false";
  refuse(node, "'" + key + "' must be a string, an integer, true or false");
}

/// One value counts as a list of one.
std::vector<const toml::node*> items_of(const toml::node& node) {
  if (!node.is_array()) return {&node};
  std::vector<const toml::node*> items;
  for (const toml::node& item : *node.as_array()) items.push_back(&item);
  return items;
}

ConfigEntry entry_of(const std::string& key, const toml::node& node) {
  ConfigEntry entry{.key = key, .place = place_of(node.source())};
  for (const toml::node* item : items_of(node)) entry.values.push_back(text_of(key, *item));
  return entry;
}

TokenScope::Paths paths_of(const std::string& key, const toml::node& node) {
  TokenScope::Paths paths;
  for (const toml::node* item : items_of(node)) {
    if (item->is_array()) {
      paths.push_back(entry_of(key, *item).values);
      continue;
    }
    auto& steps = paths.emplace_back();
    try {
      for (const Value& step : parse_path(text_of(key, *item))) steps.push_back(step.as_string());
    } catch (const Error& error) {
      refuse(*item, error.what());
    }
    if (std::ranges::count(steps, "*") > 0) refuse(*item, "a path takes no *: it covers all that is under it");
  }
  return paths;
}

std::vector<std::string> methods_of(const toml::node& node, std::span<const std::string_view> grantable) {
  auto methods = entry_of("methods", node).values;
  for (const std::string& method : methods) {
    if (std::ranges::count(grantable, method) > 0) continue;
    std::string cause = "a scoped token cannot have the method '" + method + "'; it can have:";
    for (const std::string_view known : grantable) cause.append(" ").append(known);
    refuse(node, cause);
  }
  return methods;
}

TokenScope scope_of(const toml::node& table, const fs::path& folder, std::span<const std::string_view> grantable) {
  if (!table.is_table()) refuse(table, "a scoped token is a [[token]] table; the main token goes in token-file");
  TokenScope scope;
  const std::map<std::string, TokenScope::Paths*> lists{{"read", &scope.read},
                                                        {"write", &scope.write},
                                                        {"call", &scope.call},
                                                        {"subscribe", &scope.subscribe},
                                                        {"emit", &scope.emit}};
  for_each_key(*table.as_table(), [&](const std::string& key, const toml::node& node) {
    if (key == "name") {
      scope.name = text_of(key, node);
    } else if (key == "token-file") {
      scope.token_file = folder / text_of(key, node);
    } else if (key == "methods") {
      scope.methods = methods_of(node, grantable);
    } else if (lists.contains(key)) {
      *lists.at(key) = paths_of(key, node);
    } else {
      refuse(node, "a [[token]] has no key '" + key +
                       "'; it has name, token-file, methods, read, write, call, subscribe and emit");
    }
  });
  if (scope.name.empty() || scope.token_file.empty() || scope.methods.empty()) {
    refuse(table, "a [[token]] needs a name, a token-file and methods");
  }
  return scope;
}

void add_scopes(ConfigFile& file, const toml::node& node, const fs::path& folder,
                std::span<const std::string_view> grantable) {
  for (const toml::node* table : items_of(node)) {
    TokenScope scope = scope_of(*table, folder, grantable);
    if (std::ranges::count(file.scopes, scope.name, &TokenScope::name) > 0) {
      refuse(*table, "two tokens are named '" + scope.name + "'");
    }
    file.scopes.push_back(std::move(scope));
  }
}

const toml::table& table_of(const toml::node& node, const std::string& cause) {
  if (!node.is_table()) refuse(node, cause);
  return *node.as_table();
}

EngineOption option_of(const std::string& engine, const std::string& key, const toml::node& node,
                       const fs::path& folder) {
  auto [name, values, place] = entry_of(key, node);
  // Engines spell their settings with underscores.
  std::ranges::replace(name, '-', '_');
  if (name == "paths") {
    for (std::string& path : values) path = folder / path;
  }
  return {.engine = engine, .name = name, .values = values, .place = place};
}

void add_engines(ConfigFile& file, const toml::node& node, const fs::path& folder) {
  const std::string misplaced = "an engine's settings go in a table such as [engine.python]";
  for_each_key(table_of(node, misplaced), [&](const std::string& engine, const toml::node& settings) {
    for_each_key(table_of(settings, misplaced), [&](const std::string& key, const toml::node& value) {
      if (key == "preload") refuse(value, "'preload' goes in a template's table, such as [template.default.python]");
      file.engine_options.push_back(option_of(engine, key, value, folder));
    });
  });
}

/// A library's name may leave its file's ending out.
bool is_there(const fs::path& library) {
  std::error_code missing;
  return fs::exists(library, missing) ||
         std::ranges::any_of(fs::directory_iterator(library.parent_path(), missing),
                             [&](const auto& entry) { return entry.path().stem() == library.filename(); });
}

/// A relative one is in the file's folder, unless only one of the engine's `paths` has it.
void anchor_libraries(EngineOption& preload, const std::vector<EngineOption>& options, const fs::path& folder) {
  std::vector<fs::path> places{folder};
  for (const EngineOption& option : options) {
    if (option.engine == preload.engine && option.name == "paths") {
      places.insert(places.end(), option.values.begin(), option.values.end());
    }
  }
  for (std::string& library : preload.values) {
    if (!library.starts_with("./") && !library.starts_with("../")) continue;
    const auto place = std::ranges::find_if(places, [&](const fs::path& start) { return is_there(start / library); });
    library = ((place == places.end() ? folder : *place) / library).lexically_normal();
  }
}

TemplateSettings template_of(const toml::table& table, const fs::path& folder) {
  TemplateSettings settings;
  for_each_key(table, [&](const std::string& key, const toml::node& node) {
    if (key == "engines") {
      settings.engines = entry_of(key, node).values;
      if (settings.engines.empty()) refuse(node, "a template needs at least one engine");
      return;
    }
    const std::string unknown =
        "a template has no key '" + key + "'; it has engines, and tables such as [template.NAME.python]";
    for_each_key(table_of(node, unknown), [&](const std::string& name, const toml::node& value) {
      (name == "preload" ? settings.preloads : settings.engine_options).push_back(option_of(key, name, value, folder));
    });
  });
  for (EngineOption& preload : settings.preloads) anchor_libraries(preload, settings.engine_options, folder);
  return settings;
}

void add_templates(ConfigFile& file, const toml::node& node, const fs::path& folder) {
  const std::string misplaced = "a template's settings go in a table such as [template.tests]";
  // Clients give these names, so they count as they are written.
  for (const auto& [name, settings] : table_of(node, misplaced)) {
    if (name.empty()) refuse(settings, "a template needs a name");
    file.templates[std::string(name.str())] = template_of(table_of(settings, misplaced), folder);
  }
}

toml::table parse(const fs::path& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream || fs::is_directory(path)) {
    throw std::invalid_argument("cannot read " + path.string() + ": " + std::strerror(stream ? EISDIR : errno));
  }
  try {
    return toml::parse(std::string(std::istreambuf_iterator<char>(stream), {}), path.string());
  } catch (const toml::parse_error& error) {
    throw std::invalid_argument(place_of(error.source()) + "this is not TOML in UTF-8: " + error.what());
  }
}

}  // namespace

ConfigFile read_config_file(const fs::path& path, std::span<const std::string_view> grantable) {
  ConfigFile file;
  for_each_key(parse(path), [&](const std::string& key, const toml::node& node) {
    if (key == "token") {
      add_scopes(file, node, path.parent_path(), grantable);
    } else if (key == "engine") {
      add_engines(file, node, path.parent_path());
    } else if (key == "template") {
      add_templates(file, node, path.parent_path());
    } else if (node.is_table() || node.is_array_of_tables()) {
      refuse(node,
             "there is no table '" + key + "'; settings go above any [engine.NAME], [template.NAME] and [[token]]");
    } else {
      file.entries.push_back(entry_of(key, node));
    }
  });
  return file;
}

}  // namespace koine
