#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/modules/module.h"
#include "daemon/process/settings.h"

namespace koine {

class Templates;

/// The modules in the folders of `--modules`, through their life cycle. Thread-safe, and never destroyed.
class Modules {
 public:
  /// Loads nothing yet. Throws where a folder cannot be read.
  Modules(const Settings& settings, ScriptHost& host, Templates& templates);

  /// Brings all in line with their files, on another thread, and then calls `done` there. Failures are logged.
  void refresh_all(std::function<void()> done);
  /// Throws why it failed, and then the old one still runs.
  void reload(const std::string& name);
  /// Brings those that the files belong to in line with them, and loads and unloads as `refresh_all` does.
  void refresh_for(const std::set<std::filesystem::path>& files);
  /// Stops all and then unloads all, each before those that it depends on.
  void shut_down();

  /// The result of `module.list`. Never waits for a module.
  [[nodiscard]] Value list() const;

  /// Whether one of that name has been initialised.
  [[nodiscard]] bool has(std::string_view name) const;
  /// What a call leaves running belongs to: the module that has the function, or else the one under whose name it
  /// stands. Null where there is none.
  [[nodiscard]] std::shared_ptr<OwnerActivity> owner_of(const KObject& function, std::string_view first_key) const;

 private:
  using Turn = std::lock_guard<std::mutex>;
  using Names = std::vector<std::string>;

  struct Loaded {
    /// Null unless it has been initialised.
    std::unique_ptr<Module> module{};
    bool started = false;
    /// Why the last attempt failed.
    std::optional<Error> failure{};
    /// That was for lack of a dependency.
    bool blocked = false;
  };

  void refresh_in_background(const std::function<bool(const std::string&)>& is_wanted);
  Names read_folders(const Turn& turn);
  void refresh(const Turn& turn, const Names& order, const std::function<bool(const std::string&)>& is_wanted);
  void attempt(const std::string& name, const std::function<void(Loaded&)>& step);
  void check_dependencies(const std::string& name, bool must_have_started);
  std::unique_ptr<Module> initialise(const std::string& name);
  void replace(const std::string& name, Loaded& loaded);
  void drop_missing(const Turn& turn, const Names& present);
  [[nodiscard]] Names dependants_first() const;
  void update_list();
  void announce_change();

  const Settings& settings_;
  ScriptHost& host_;
  Templates& templates_;
  const Module::Limit limit_;
  /// What `refresh_all` runs for, so that a shutdown can end it.
  const std::shared_ptr<Activity> background_ = std::make_shared<Activity>();

  /// Held for a whole load, reload or shutdown.
  std::mutex turn_;
  /// It also has the modules that run on although their files are gone.
  Catalogue catalogue_;
  std::map<std::string, Loaded> loaded_;
  bool has_loaded_ = false;

  mutable std::mutex list_mutex_;
  Value list_ = Value::list();
  std::map<std::string, std::shared_ptr<OwnerActivity>, std::less<>> owners_by_name_;
  std::map<const KObject*, std::shared_ptr<OwnerActivity>> owners_by_function_;
};

}  // namespace koine
