#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "store/store.h"
#include "store/valkey/valkey.h"

namespace koine {

class LocalCommons;

struct ClusterStoreSettings {
  Valkey::Options valkey;
  std::string name;
  std::string node;
  /// The longest that a write waits, and that the holder of a job may be silent.
  std::chrono::milliseconds write_time;
  std::chrono::milliseconds lease_time;
  /// What Valkey keeps of the log behind the last snapshot.
  std::size_t log_bytes;
  /// Valkey's replicas that must have a write before it is acknowledged.
  std::int64_t replicas;
  /// Of the latest commits, which this node keeps for cursors.
  std::size_t history_bytes;
};

/// A store that several daemons share. Valkey orders each write, event and record before any of them applies it. It
/// starts no thread before `load`.
std::unique_ptr<Store> open_cluster_store(LocalCommons& commons, Transient transient, ClusterStoreSettings settings);

}  // namespace koine
