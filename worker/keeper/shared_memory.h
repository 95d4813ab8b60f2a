#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "worker/control/descriptor.h"
#include "worker/control/wishes.h"
#include "worker/keeper/descendants.h"

namespace koine {

/// A sandbox's memory that outlasts its pages' use by any process: its two file systems, and shared mappings.
class SharedMemory {
 public:
  /// Sizes the file systems. Throws Error.
  void set_limits(int worker, const ProcessLimits& limits);
  /// That thread has just made a shared anonymous mapping, unless the call failed.
  void note_mapping(int thread, std::uint64_t size);
  /// A mapping counts whole while any part of it is left. The own folder counts only where it has no limit of its own.
  std::int64_t bytes(std::span<const Descendant> guests);

 private:
  std::vector<control::Descriptor> counted_disks_;
  /// Their sizes, by inode.
  std::map<std::uint64_t, std::uint64_t> mappings_;
  bool has_had_mappings_ = false;
};

}  // namespace koine
