#include "daemon/config/config_file.h"

#include <toml++/toml.h>

#include <charconv>
#include <cstring>
#include <fstream>
#include <ranges>
#include <set>

#include "daemon/access/admission.h"
#include "daemon/access/route_pattern.h"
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
    const std::string text = text_of(key, *item);
    try {
      paths.push_back(steps_of(text));
    } catch (const std::exception& error) {
      refuse(*item, error.what());
    }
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

std::int64_t count_of(const std::string& key, const toml::node& node) {
  const auto count = node.value_exact<std::int64_t>();
  if (!count || *count < 1) refuse(node, "'" + key + "' must be an integer, 1 or more");
  return *count;
}

/// As the flags read a size: 512MiB, 512MB and 512M are the same.
std::int64_t size_of(const std::string& key, const toml::node& node) {
  if (!node.is_string()) return count_of(key, node);
  const std::string text = lower_case(text_of(key, node));
  std::int64_t count = 0;
  const auto [digits_end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  std::string unit(digits_end);
  std::erase(unit, ' ');
  for (unsigned shift = 0; const std::string prefix : {"", "k", "m", "g", "t"}) {
    const bool is_unit = unit == prefix || unit == prefix + "b" || (shift > 0 && unit == prefix + "ib");
    if (is_unit && failure == std::errc() && count > 0 && count <= INT64_MAX >> shift) return count << shift;
    shift += 10;
  }
  refuse(node, "'" + key + "' must be a size, such as 4096 or \"512MiB\"");
}

void check_user_steps(const TokenScope::Paths& paths, const toml::node& node, bool is_role) {
  for (const std::string& step : std::views::join(paths)) {
    if (step.find(user_step) == std::string::npos) continue;
    if (!is_role) refuse(node, "a [[token]] has no user, so {user} can stand only in a [[role]]");
    if (step != user_step) refuse(node, "{user} stands for one whole key, and cannot be a part of '" + step + "'");
  }
}

std::vector<std::string> routes_of(const toml::node& node) {
  std::vector<std::string> routes = entry_of("routes", node).values;
  try {
    for (std::string& route : routes) route = RoutePattern(route).text();
  } catch (const Error& error) {
    refuse(node, error.what());
  }
  return routes;
}

/// `kind` is "token" or "role".
TokenScope scope_of(const std::string& kind, const toml::node& table, const fs::path& folder,
                    std::span<const std::string_view> grantable) {
  const bool is_token = kind == "token";
  const std::string header = "[[" + kind + "]]";
  if (!table.is_table()) {
    refuse(table, is_token ? "a scoped token is a [[token]] table; the main token goes in token-file"
                           : "a role is a [[role]] table");
  }
  TokenScope scope;
  const std::map<std::string, TokenScope::Paths*> lists{{"read", &scope.read},
                                                        {"write", &scope.write},
                                                        {"call", &scope.call},
                                                        {"subscribe", &scope.subscribe},
                                                        {"emit", &scope.emit}};
  for_each_key(*table.as_table(), [&](const std::string& key, const toml::node& node) {
    if (key == "name") {
      scope.name = text_of(key, node);
    } else if (key == "token-file" && is_token) {
      scope.token_file = folder / text_of(key, node);
    } else if (key == "methods") {
      scope.methods = methods_of(node, grantable);
    } else if (lists.contains(key)) {
      *lists.at(key) = paths_of(key, node);
      check_user_steps(*lists.at(key), node, !is_token);
    } else if (key == "routes") {
      scope.routes = routes_of(node);
    } else if (key == "template") {
      scope.template_name = text_of(key, node);
    } else if (key == "max-workspaces") {
      scope.most_workspaces = count_of(key, node);
    } else if (key == "max-requests-per-second") {
      scope.most_requests_per_second = count_of(key, node);
    } else {
      refuse(node, "a " + header + " has no key '" + key + "'; it has name, " + (is_token ? "token-file, " : "") +
                       "methods, read, write, call, subscribe, emit, routes, template, max-workspaces and "
                       "max-requests-per-second");
    }
  });
  const bool may_do_nothing = scope.methods.empty() && scope.routes.empty() && scope.template_name.empty();
  if (scope.name.empty() || (is_token && scope.token_file.empty()) || may_do_nothing) {
    refuse(table, "a " + header + " needs a name" + (is_token ? ", a token-file" : "") +
                      " and methods, or in their place routes or a template");
  }
  if (scope.most_workspaces && scope.template_name.empty()) refuse(table, "max-workspaces needs a template");
  return scope;
}

void add_scopes(std::vector<TokenScope>& scopes, const std::string& kind, const toml::node& node,
                const fs::path& folder, std::span<const std::string_view> grantable) {
  for (const toml::node* table : items_of(node)) {
    TokenScope scope = scope_of(kind, *table, folder, grantable);
    if (std::ranges::count(scopes, scope.name, &TokenScope::name) > 0) {
      refuse(*table, "two " + kind + "s are named '" + scope.name + "'");
    }
    scopes.push_back(std::move(scope));
  }
}

void check_templates_of(const std::vector<TokenScope>& scopes, const ConfigFile& file, const fs::path& path) {
  for (const TokenScope& scope : scopes) {
    const auto found = file.templates.find(scope.template_name);
    if (scope.template_name.empty() || (found != file.templates.end() && found->second.sandbox)) continue;
    throw std::invalid_argument(path.string() + ": '" + scope.name + "' names the template '" + scope.template_name +
                                "', which has no sandbox; add the table [template." + scope.template_name +
                                ".sandbox]");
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

ProcessLimits limits_of(const toml::node& table) {
  ProcessLimits limits;
  const std::map<std::string, std::optional<std::int64_t>*> known{{"memory-bytes", &limits.memory_bytes},
                                                                  {"cpu-seconds", &limits.cpu_seconds},
                                                                  {"processes", &limits.processes},
                                                                  {"open-files", &limits.open_files},
                                                                  {"disk-bytes", &limits.disk_bytes}};
  const std::string all = "memory_bytes, cpu_seconds, processes, open_files and disk_bytes";
  for_each_key(table_of(table, "'limits' is a table of " + all), [&](const std::string& key, const toml::node& node) {
    if (!known.contains(key)) refuse(node, "there is no limit '" + key + "'; there are " + all);
    *known.at(key) = key.ends_with("-bytes") ? size_of(key, node) : count_of(key, node);
  });
  return limits;
}

SandboxSettings sandbox_of(const toml::node& table, const fs::path& folder) {
  SandboxSettings sandbox;
  for_each_key(table_of(table, "'sandbox' is a table, which may be empty"),
               [&](const std::string& key, const toml::node& node) {
                 if (key == "network") {
                   if (!node.is_boolean()) refuse(node, "'network' must be true or false");
                   sandbox.network = node.value_or(false);
                   return;
                 }
                 if (key != "read" && key != "write")
                   refuse(node, "a sandbox has no key '" + key + "'; it has read, write and network");
                 for (const std::string& path : entry_of(key, node).values) {
                   if (path.empty()) refuse(node, "a path in '" + key + "' is empty");
                   (key == "read" ? sandbox.read : sandbox.write).push_back((folder / path).lexically_normal());
                 }
               });
  return sandbox;
}

TemplateSettings template_of(const toml::table& table, const fs::path& folder) {
  TemplateSettings settings;
  for_each_key(table, [&](const std::string& key, const toml::node& node) {
    if (key == "engines") {
      settings.engines = entry_of(key, node).values;
      if (settings.engines.empty()) refuse(node, "a template needs at least one engine");
      return;
    }
    if (key == "limits") {
      settings.limits = limits_of(node);
      return;
    }
    if (key == "sandbox") {
      settings.sandbox = sandbox_of(node, folder);
      return;
    }
    const std::string unknown = "a template has no key '" + key +
                                "'; it has engines, limits, sandbox, and tables such as [template.NAME.python]";
    for_each_key(table_of(node, unknown), [&](const std::string& name, const toml::node& value) {
      (name == "preload" ? settings.preloads : settings.engine_options).push_back(option_of(key, name, value, folder));
    });
  });
  if (settings.limits.disk_bytes && !settings.sandbox) refuse(table, "the limit disk_bytes needs a sandbox");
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
    if (key == "token" || key == "role") {
      add_scopes(key == "token" ? file.scopes : file.roles, key, node, path.parent_path(), grantable);
    } else if (key == "engine") {
      add_engines(file, node, path.parent_path());
    } else if (key == "template") {
      add_templates(file, node, path.parent_path());
    } else if (node.is_table() || node.is_array_of_tables()) {
      refuse(node, "there is no table '" + key +
                       "'; settings go above any [engine.NAME], [template.NAME], [[token]] and [[role]]");
    } else {
      file.entries.push_back(entry_of(key, node));
    }
  });
  check_templates_of(file.scopes, file, path);
  check_templates_of(file.roles, file, path);
  return file;
}

std::vector<std::string> steps_of(const std::string& path) {
  std::vector<std::string> steps;
  for (const Value& step : parse_path(path)) steps.push_back(step.as_string());
  if (std::ranges::count(steps, "*") > 0)
    throw std::invalid_argument("a path takes no *: it covers all that is under it");
  return steps;
}

}  // namespace koine
