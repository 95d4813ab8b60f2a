#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "kobject/value.h"

namespace koine {

/// Named events that bubble: `build.done` reaches the listeners of `build.done`, then `build`, then `*`. Thread-safe.
class Events {
 public:
  using Listener = std::function<void(const std::string& name, const Value& payload)>;

  /// Gives the function that ends it, which never waits and must not outlive this.
  /// Both throw `Fault::invalid` for a name with an empty part.
  std::function<void()> listen(const std::string& name, Listener listener);
  [[nodiscard]] bool is_heard(std::string_view name);
  /// Calls the listeners on this thread, the oldest of each name first. What one throws is logged.
  void emit(const std::string& name, const Value& payload);

 private:
  std::mutex mutex_;
  std::map<std::string, std::map<std::uint64_t, std::shared_ptr<const Listener>>, std::less<>> listeners_;
  std::uint64_t last_id_ = 0;
};

}  // namespace koine
