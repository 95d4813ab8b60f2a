#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

#include "daemon/process/settings.h"
#include "daemon/session/method_table.h"
#include "daemon/session/metrics.h"
#include "daemon/session/workspaces.h"
#include "host/script_host.h"

namespace koine {

class OwnerActivity;
class Cluster;
class DetachedJobs;
class Store;
class Templates;

inline constexpr std::size_t instance_length = 12;

/// What all connections have in common. `main` makes it, and it is never destroyed.
struct Services {
  Services(const Settings& settings, MethodTable& methods, LocalCommons& commons, Store& store, ScriptHost& host);

  const Settings& settings;
  MethodTable& methods;
  LocalCommons& commons;
  Store& store;
  ScriptHost& host;
  Threads& threads;
  /// Differs for every run of the daemon, and starts every handle's id.
  const std::string instance;
  const Clock::time_point started = Clock::now();
  Workspaces workspaces;
  Metrics metrics;
  /// These are set before any request.
  Templates* templates = nullptr;
  DetachedJobs* jobs = nullptr;
  /// Null for a daemon that stands alone.
  Cluster* cluster = nullptr;
  std::function<bool(const Value& name)> is_module;
  /// As `Modules::owner_of`.
  std::function<std::shared_ptr<OwnerActivity>(const KObject& function, std::string_view first_key)> owner_of;

  std::atomic<std::size_t> connections = 0;
  std::atomic<std::int64_t> connections_ever = 0;
  std::atomic<std::size_t> handles = 0;
  std::atomic<std::uint64_t> handles_ever = 0;
  /// Requests that have arrived and have no answer yet, and the detached ones among them.
  std::atomic<std::size_t> unanswered = 0;
  std::atomic<std::size_t> unfinished_jobs = 0;
  std::atomic<bool> stopping = false;
};

}  // namespace koine
