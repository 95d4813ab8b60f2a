#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace koine {

/// What the workspaces of one loading of a module have in common, for their routes.
struct ModuleLoading {
  explicit ModuleLoading(std::string module) : module(std::move(module)) {}

  static inline std::atomic<std::uint64_t> ever = 0;

  const std::string module;
  /// A later loading has a greater one.
  const std::uint64_t serial = ++ever;
  /// How many of its workspaces have started.
  std::atomic<std::uint64_t> starts = 0;
  /// A workspace that ends will be followed by another.
  std::atomic<bool> replaces_the_dead = false;
};

/// How one workspace's routes stand to those of others. Thread-safe, once its scripts run.
class RouteOwner {
 public:
  /// Before any script runs. It may then have the routes that the module's other workspaces have, and they wait for
  /// `start`. `has_died` is for one that can end some time before it is closed, and must not wait.
  void join(std::shared_ptr<ModuleLoading> loading, std::function<bool()> has_died = {}) {
    loading_ = std::move(loading);
    has_died_ = std::move(has_died);
    has_started_ = false;
  }
  /// Expects a `join`.
  void start() {
    has_started_ = true;
    ++loading_->starts;
    is_restarting_ = false;
  }
  /// Until the next `start`, requests wait for the routes that end to be made again.
  void begin_restart() { is_restarting_ = true; }

  /// Null outside a module.
  [[nodiscard]] const ModuleLoading* loading() const { return loading_.get(); }
  [[nodiscard]] bool has_started() const { return has_started_; }
  [[nodiscard]] bool is_restarting() const { return is_restarting_; }
  [[nodiscard]] bool has_died() const { return has_died_ && has_died_(); }

 private:
  std::shared_ptr<ModuleLoading> loading_;
  std::function<bool()> has_died_;
  std::atomic<bool> has_started_ = true;
  std::atomic<bool> is_restarting_ = false;
};

}  // namespace koine
