#pragma once

#include <map>
#include <string>

#include "kobject/value.h"

namespace koine {

/// Named records of plain data that the daemon keeps outside the registry, such as issued tokens. Thread-safe.
/// No method waits for a disk. As with the registry, whatever is sent to a client after an edit leaves once that is
/// stored.
class Records {
 public:
  using ByName = std::map<std::string, Value>;
  using ByKind = std::map<std::string, ByName>;

  virtual ~Records() = default;

  [[nodiscard]] virtual ByName list(const std::string& kind) = 0;
  /// Adds or replaces. Expects no object and no cycle. While the store has no room, it throws `Fault::unavailable`.
  virtual void put(const std::string& kind, const std::string& name, const Value& data) = 0;
  /// Never refused, even while the store has no room.
  virtual void erase(const std::string& kind, const std::string& name) = 0;
};

}  // namespace koine
