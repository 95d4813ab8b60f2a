#include "host/engines.h"

#include <dlfcn.h>

#include <algorithm>
#include <future>
#include <set>

#include "kobject/log.h"
#include "kobject/text.h"

namespace koine {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> engine_libraries() {
  const fs::path folder = engines_folder();
  std::set<fs::path> libraries;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(folder, missing)) {
    if (fs::exists(entry.path() / "engine.so")) libraries.insert(entry.path() / "engine.so");
  }
  if (libraries.empty()) throw Error(Fault::not_found, "there is no engine in " + folder.string());
  return libraries;
}

/// Loading a runtime is dear, so where the settings name each engine as its folder is named, the others are left alone.
void narrow_to(std::set<fs::path>& libraries, const HostSettings& settings) {
  if (settings.engines.empty()) return;
  std::set<std::string> named(settings.engines.begin(), settings.engines.end());
  for (const EngineOption& option : settings.engine_options) named.insert(option.engine);
  for (const EngineOption& option : settings.overriding_options) named.insert(option.engine);
  const auto is_named = [&](const fs::path& library) { return named.contains(library.parent_path().filename()); };
  if (std::cmp_equal(std::ranges::count_if(libraries, is_named), named.size())) {
    std::erase_if(libraries, std::not_fn(is_named));
  }
}

void check_setting(const std::string& name, const EngineInfo& info) {
  if (std::ranges::find(info.settings, name, &EngineSetting::name) != info.settings.end()) return;
  std::string message = "the " + info.name + " engine has no setting '" + name + "'; it has:";
  for (const EngineSetting& known : info.settings)
    message.append("\n  ").append(known.name).append(": ").append(known.summary);
  throw Error(Fault::invalid, message);
}

}  // namespace

fs::path engines_folder() { return fs::canonical("/proc/self/exe").parent_path().parent_path() / "lib/koine/engines"; }

Plugin load_plugin(const fs::path& library) {
  // Global, or native extensions such as numpy's could not find their interpreter.
  void* const loaded = dlopen(library.c_str(), RTLD_LAZY | RTLD_GLOBAL);
  void* const entry = loaded == nullptr ? nullptr : dlsym(loaded, "koine_plugin");
  if (entry == nullptr) throw Error(Fault::not_found, std::string("cannot load a plug-in: ") + dlerror());
  Plugin plugin{.folder = library.parent_path()};
  reinterpret_cast<decltype(&koine_plugin)>(entry)(plugin);
  return plugin;
}

Engines::Engines(const HostSettings& settings) {
  auto libraries = engine_libraries();
  narrow_to(libraries, settings);
  for (const fs::path& library : libraries) {
    try {
      if (Plugin plugin = load_plugin(library); plugin.engine) engines_.push_back(plugin.engine.release());
    } catch (const Error& error) {
      log(LogLevel::warn, error.what());
    }
  }
  list_spellings();

  std::map<const Engine*, EngineSettings> given;
  const auto settings_for = [&](const EngineOption& option) -> EngineSettings& {
    try {
      const Engine* engine = engines_[index_of(option.engine)];
      check_setting(option.name, engine->info());
      return given[engine];
    } catch (const Error& error) {
      throw Error(error.fault(), option.place + error.what());
    }
  };
  for (const EngineOption& option : settings.engine_options) {
    EngineSettings& known = settings_for(option);
    if (!option.place.empty() && known.contains(option.name)) continue;
    std::ranges::copy(option.values, std::back_inserter(known[option.name]));
  }
  for (const EngineOption& option : settings.overriding_options) settings_for(option)[option.name] = option.values;
  std::set<const Engine*> chosen;
  for (const std::string& language : settings.engines) chosen.insert(engines_[index_of(language)]);
  if (!chosen.empty()) std::erase_if(engines_, [&](const Engine* engine) { return !chosen.contains(engine); });
  list_spellings();
  for (Engine* engine : engines_) engine->prepare(given[engine]);
}

void Engines::list_spellings() {
  spellings_.clear();
  for (std::size_t index = 0; index < engines_.size(); ++index)
    spellings_.emplace_back(engines_[index]->info().name, index);
  for (std::size_t index = 0; index < engines_.size(); ++index) {
    for (const auto& alias : engines_[index]->info().aliases) spellings_.emplace_back(alias, index);
  }
}

void Engines::start(Host& host) const {
  std::vector<std::future<void>> boots;
  boots.reserve(engines_.size());
  for (Engine* engine : engines_)
    boots.push_back(std::async(std::launch::async, [engine, &host] { engine->start(host); }));
  for (auto& boot : boots) boot.get();
}

std::optional<std::size_t> Engines::find_index(std::string_view language) const {
  for (const auto& [spelling, index] : spellings_) {
    if (spelling == language) return index;
  }
  const std::string lower = lower_case(language);
  return lower == language ? std::nullopt : find_index(lower);
}

Engine* Engines::find(std::string_view language) const {
  const auto index = find_index(language);
  return index ? engines_[*index] : nullptr;
}

std::size_t Engines::index_of(std::string_view language) const {
  if (const auto index = find_index(language)) return *index;
  std::string known;
  for (const Engine* engine : engines_) known.append(known.empty() ? "" : ", ").append(engine->info().name);
  throw Error(Fault::not_found,
              "there is no language '" + std::string(language.substr(0, 200)) + "' here; there are: " + known);
}

Engine* Engines::for_file(const fs::path& file) const {
  const std::string ending = lower_case(file.extension().string());
  const auto found = std::ranges::find_if(
      engines_, [&](const Engine* engine) { return std::ranges::count(engine->info().file_endings, ending) > 0; });
  return found == engines_.end() ? nullptr : *found;
}

}  // namespace koine
