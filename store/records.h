#pragma once

#include <functional>
#include <map>
#include <string>

#include "kobject/activity.h"
#include "kobject/value.h"

namespace koine {

/// Named records of plain data that the daemon keeps outside the registry, such as issued tokens. Thread-safe.
/// No method waits for a disk. As with the registry, whatever is sent to a client after an edit leaves once that is
/// stored. Where they are shared, `put` and `erase` wait for the cluster instead, and may throw `Fault::unavailable`.
class Records {
 public:
  using ByName = std::map<std::string, Value>;
  using ByKind = std::map<std::string, ByName>;
  /// No data means that it has gone. It must not wait.
  using Follower = std::function<void(const std::string& name, const Value* data)>;

  virtual ~Records() = default;

  [[nodiscard]] virtual ByName list(const std::string& kind) = 0;
  /// Adds or replaces. Expects no object and no cycle. While the store has no room, it throws `Fault::unavailable`.
  virtual void put(const std::string& kind, const std::string& name, const Value& data) = 0;
  /// Whether it was there. It is not refused for lack of room.
  virtual bool erase(const std::string& kind, const std::string& name) = 0;
  /// Erases one that every node drops by itself. It never waits or throws.
  virtual void forget(const std::string& kind, const std::string& name) = 0;
  /// Tells one follower of a kind's records as they are, when it must not use this, and then of each edit, whichever
  /// node makes it.
  virtual void follow(const std::string& kind, Follower follower) = 0;

  /// Whether other daemons edit them too.
  [[nodiscard]] virtual bool is_shared() const { return false; }
  /// Waits until this daemon shows every write that another has acknowledged. Throws `Fault::unavailable`.
  virtual void catch_up() {}
  /// The same for a caller that can do without. False after that long, and at once while the others are out of reach.
  virtual bool try_catch_up(Clock::duration /*patience*/) { return true; }
};

}  // namespace koine
