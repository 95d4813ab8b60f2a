#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

#include "store/store.h"

namespace koine {

struct SqliteStoreSettings {
  std::filesystem::path file;
  /// Otherwise writes reach the kernel before their replies, and the disk within a second.
  bool syncs_each_write;
  /// How much of the latest commits `load` tells as history.
  std::size_t history_bytes;
};

/// A store in one file. A commit is applied first and written by a thread of the store's, in groups. Throws, naming the
/// file and the cause, where that cannot be used.
std::unique_ptr<Store> open_sqlite_store(const Ref& registry, Transient transient, const SqliteStoreSettings& settings);

}  // namespace koine
