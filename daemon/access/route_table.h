#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "daemon/access/route_pattern.h"

namespace koine {

class Attachments;
struct Admission;

/// What one `koine.route` asked for.
struct ScriptRoute {
  RoutePattern pattern;
  bool is_public;
  Ref function;
  std::shared_ptr<Attachments> owner;

  /// `admission` is null for a request with no token.
  [[nodiscard]] bool is_open_to(const Admission* admission) const;
};

/// The routes of all workspaces. Thread-safe, and never destroyed.
class RouteTable {
 public:
  struct Choice {
    /// Null where none fits.
    std::shared_ptr<const ScriptRoute> route{};
    /// If not, its module is restarting or replacing a process.
    bool is_ready = false;
    /// Those for which the path has a route.
    std::set<std::string> methods{};
  };

  /// Gives the handle that cancels it. Throws where the pattern is taken.
  Ref add(ScriptRoute route);

  /// The narrowest that fits. Within a module, that of the latest loading that has started, in its least busy process.
  Choice choose(std::string_view method, const Segments& path);

 private:
  using Lock = std::lock_guard<std::mutex>;

  struct Row {
    std::shared_ptr<const ScriptRoute> route;
    /// Set where it has ended and is to be made again: the starts of its loading until then.
    std::optional<std::uint64_t> starts_at_end{};
  };

  void remove(const std::shared_ptr<const ScriptRoute>& route);
  void forget_the_replaced(const Lock& lock);

  std::mutex mutex_;
  std::list<Row> rows_;
};

}  // namespace koine
