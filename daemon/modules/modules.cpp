#include "daemon/modules/modules.h"

#include <algorithm>

#include "daemon/access/permissions.h"
#include "daemon/modules/common_module.h"
#include "daemon/modules/own_files.h"
#include "daemon/modules/pooled_module.h"
#include "host/script_host.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"
#include "protocol/rpc_error.h"

namespace koine {
namespace {

template <class Range>
bool contains(const Range& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

Modules::Modules(const Settings& settings, ScriptHost& host, Templates& templates)
    : settings_(settings),
      host_(host),
      templates_(templates),
      limit_(settings.waits.request),
      catalogue_(find_modules(settings.modules, host.engines())) {}

void Modules::refresh_all(std::function<void()> done) {
  if (settings_.modules.empty()) return done();
  host_.threads().plain_workers().run([this, done = std::move(done)] {
    refresh_in_background([](const std::string&) { return true; });
    done();
  });
}

void Modules::refresh_for(const std::set<std::filesystem::path>& files) {
  std::optional<std::set<std::string>> touched;
  refresh_in_background([&](const std::string& name) {
    if (!touched) touched = modules_of(files, catalogue_, host_.engines());
    const auto known = loaded_.find(name);
    return touched->contains(name) || known == loaded_.end() || (known->second.blocked && !known->second.started);
  });
}

void Modules::refresh_in_background(const std::function<bool(const std::string&)>& is_wanted) {
  try {
    const ActivityFrame activity_frame(background_);
    const Turn turn(turn_);
    const Names order = read_folders(turn);
    refresh(turn, order, is_wanted);
    drop_missing(turn, order);
  } catch (...) {
    if (!background_->stopped()) log(LogLevel::error, current_error().report());
  }
}

void Modules::reload(const std::string& name) {
  const Turn turn(turn_);
  const Names order = read_folders(turn);
  if (!contains(order, name))
    throw Error(Fault::not_found, "there is no module '" + name + "' in the folders of --modules");
  refresh(turn, order, [&](const std::string& other) {
    return other == name || (loaded_.contains(other) && loaded_.at(other).blocked && !loaded_.at(other).started);
  });
  if (const auto& failure = loaded_.at(name).failure) throw Error(*failure);
}

void Modules::shut_down() {
  background_->stop(Error(Fault::cancelled, "the daemon is stopping"));
  const Turn turn(turn_);
  // One that hangs must leave time for the others.
  const Module::Limit limit(settings_.waits.shutdown / 2 + 1);
  const Names order = dependants_first();
  for (const std::string& name : order) {
    if (std::exchange(loaded_.at(name).started, false)) loaded_.at(name).module->stop(limit);
  }
  update_list();
  for (const std::string& name : order) std::exchange(loaded_.at(name).module, nullptr)->unload(limit);
}

Value Modules::list() const {
  const std::lock_guard lock(list_mutex_);
  return list_;
}

bool Modules::has(std::string_view name) const {
  const std::lock_guard lock(list_mutex_);
  return owners_by_name_.contains(name);
}

std::shared_ptr<OwnerActivity> Modules::owner_of(const KObject& function, std::string_view first_key) const {
  if (settings_.modules.empty()) return nullptr;
  const std::lock_guard lock(list_mutex_);
  if (const auto found = owners_by_function_.find(&function); found != owners_by_function_.end()) return found->second;
  const auto found = owners_by_name_.find(first_key);
  return found != owners_by_name_.end() ? found->second : nullptr;
}

/// Gives the names of those that have files, in the order of loading.
Modules::Names Modules::read_folders(const Turn&) {
  Catalogue found = find_modules(settings_.modules, host_.engines());
  for (const auto& [name, known] : catalogue_) {
    // A manifest that no longer parses cannot give its name, but it is still the same module.
    const auto broken = std::ranges::find_if(
        found, [&](const auto& entry) { return entry.second.origin == known.origin && !entry.second.problem.empty(); });
    if (found.contains(name) || broken == found.end()) continue;
    auto renamed = found.extract(broken);
    renamed.key() = renamed.mapped().name = name;
    found.insert(std::move(renamed));
  }
  Names order = settle_order(found);
  std::erase_if(loaded_, [&](const auto& entry) { return !entry.second.module && !found.contains(entry.first); });
  for (const auto& [name, loaded] : loaded_) found.insert(catalogue_.extract(name));
  catalogue_ = std::move(found);
  return order;
}

void Modules::refresh(const Turn&, const Names& order, const std::function<bool(const std::string&)>& is_wanted) {
  Names wanted;
  std::ranges::copy_if(order, std::back_inserter(wanted), is_wanted);
  Names read_before;
  std::ranges::copy_if(wanted, std::back_inserter(read_before),
                       [&](const auto& name) { return loaded_.contains(name); });
  // Once for all of them, so that a helper which several import is still one.
  forget_helpers(read_before, catalogue_, host_.engines());

  Names initialised;
  const auto start_initialised = [&] {
    for (const std::string& name : std::exchange(initialised, {})) {
      attempt(name, [&](Loaded& loaded) {
        check_dependencies(name, true);
        loaded.module->start(limit_);
        loaded.started = true;
        log(LogLevel::info, "started the module " + name);
      });
    }
  };
  for (const std::string& name : wanted) {
    if (loaded_[name].started) {
      start_initialised();
      attempt(name, [&](Loaded& loaded) { replace(name, loaded); });
      continue;
    }
    attempt(name, [&](Loaded& loaded) {
      loaded.module = initialise(name);
      // Its hooks are told from other functions by this list.
      update_list();
      loaded.module->publish(nullptr, limit_);
      initialised.push_back(name);
    });
  }
  start_initialised();
  if (std::exchange(has_loaded_, true) && !wanted.empty()) announce_change();
}

void Modules::announce_change() {
  // A listener may ask for a reload, and so cannot run in this one's turn.
  host_.jobs().add({}, [&commons = host_.commons()] { commons.emit(std::string(modules_event), {}); });
}

/// A module that is not running after a step has failed is unloaded.
void Modules::attempt(const std::string& name, const std::function<void(Loaded&)>& step) {
  Loaded& loaded = loaded_.at(name);
  loaded.failure.reset();
  loaded.blocked = false;
  try {
    if (const Activity& activity = *Activity::current(); activity.stopped()) throw activity.stop_reason();
    step(loaded);
  } catch (...) {
    loaded.failure = current_error();
    const char* const outcome = loaded.started ? " failed to reload, so the old one runs on: " : " failed: ";
    log(LogLevel::error, "the module " + name + outcome + loaded.failure->report());
    if (!loaded.started && loaded.module) std::exchange(loaded.module, nullptr)->unload(limit_);
  }
  update_list();
}

void Modules::check_dependencies(const std::string& name, bool must_have_started) {
  for (const std::string& needed : catalogue_.at(name).depends) {
    const auto found = loaded_.find(needed);
    if (found != loaded_.end() && (must_have_started ? found->second.started : found->second.module != nullptr))
      continue;
    loaded_.at(name).blocked = true;
    throw Error(Fault::not_found, "it depends on the module " + needed +
                                      (found == loaded_.end() ? ", which is missing" : ", which failed"));
  }
}

std::unique_ptr<Module> Modules::initialise(const std::string& name) {
  const ModuleSource& source = catalogue_.at(name);
  if (!source.problem.empty()) throw Error(Fault::invalid, source.problem);
  check_dependencies(name, false);
  auto module = source.processes > 0 ? make_pooled_module(host_, settings_, templates_, source)
                                     : make_common_module(host_, source);
  try {
    module->initialise(limit_);
  } catch (...) {
    module->unload(limit_);
    throw;
  }
  return module;
}

void Modules::replace(const std::string& name, Loaded& loaded) {
  auto fresh = initialise(name);
  Module& old = *loaded.module;
  old.stop(limit_);
  try {
    fresh->publish(&old, limit_);
    fresh->start(limit_);
  } catch (...) {
    const ActivityFrame shield(std::make_shared<Activity>());
    fresh->unload(limit_);
    loaded.started = false;
    old.publish(nullptr, limit_);
    old.start(limit_);
    loaded.started = true;
    throw;
  }
  std::exchange(loaded.module, std::move(fresh))->unload(limit_);
  log(LogLevel::info, "reloaded the module " + name);
}

void Modules::drop_missing(const Turn&, const Names& present) {
  for (const std::string& name : dependants_first()) {
    const auto needs_it = [&](const auto& other) {
      return other.second.module && contains(other.second.module->source().depends, name);
    };
    if (contains(present, name) || std::ranges::any_of(loaded_, needs_it)) continue;
    const auto gone = loaded_.extract(name);
    gone.mapped().module->stop(limit_);
    gone.mapped().module->unload(limit_);
    log(LogLevel::info, "unloaded the module " + name + ", whose files are gone");
    announce_change();
  }
  update_list();
}

/// Those that have been initialised, by what their running code depends on.
Modules::Names Modules::dependants_first() const {
  Catalogue running;
  for (const auto& [name, loaded] : loaded_) {
    if (loaded.module) running.emplace(name, loaded.module->source());
  }
  Names order = settle_order(running);
  std::ranges::reverse(order);
  return order;
}

void Modules::update_list() {
  std::vector<Value> rows;
  decltype(owners_by_name_) by_name;
  decltype(owners_by_function_) by_function;
  for (const auto& [name, loaded] : loaded_) {
    const ModuleSource& source = loaded.module ? loaded.module->source() : catalogue_.at(name);
    if (loaded.module) {
      const auto& owner = by_name[name] = loaded.module->new_activity();
      for (const auto& [key, value] : loaded.module->names().as_map().entries) {
        if (value.is(Value::Type::object)) by_function[value.as_object().get()] = owner;
      }
    }
    const char* const idle_state = loaded.failure && !loaded.module ? "failed" : "stopped";
    rows.push_back(Value::map({{"name", name},
                               {"state", loaded.started ? "started" : idle_state},
                               {"version", source.version.empty() ? Value() : source.version},
                               {"depends", Value::list({source.depends.begin(), source.depends.end()})},
                               {"error", loaded.failure ? RpcError(*loaded.failure).message : Value()}}));
  }
  const std::lock_guard lock(list_mutex_);
  list_ = Value::list(std::move(rows));
  owners_by_name_ = std::move(by_name);
  owners_by_function_ = std::move(by_function);
}

}  // namespace koine
