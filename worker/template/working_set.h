#pragma once

#include <cstdint>
#include <vector>

#include "kobject/function_ref.h"

namespace koine {

/// The pages that a fork of this process has used. Each would cost another fork a fault at its first use.
class WorkingSet {
 public:
  WorkingSet() = default;
  /// Those of a living child, as far as /proc tells.
  explicit WorkingSet(int child);

  /// In a fork: takes those faults now, which changes no byte of its memory. It stops once `is_wanted` is true.
  void fault_in(FunctionRef<bool()> is_wanted) const;

  /// Pages in a row, by their numbers. `end` is past the last.
  struct Stretch {
    std::uintptr_t begin;
    std::uintptr_t end;
  };

 private:
  /// A child has its own copy of each.
  std::vector<Stretch> written_;
  /// Those of files, which a fork does not inherit as mapped.
  std::vector<Stretch> read_;
};

}  // namespace koine
