#include "daemon/access/route_table.h"

#include <algorithm>
#include <tuple>

#include "daemon/access/admission.h"
#include "daemon/process/settings.h"
#include "host/attachments.h"

namespace koine {
namespace {

const ModuleLoading* loading_of(const ScriptRoute& route) { return route.owner->routes().loading(); }

bool has_lost_workspace(const ScriptRoute& route) { return route.owner->closed() || route.owner->routes().has_died(); }

bool will_be_replaced(const ScriptRoute& route) {
  if (!has_lost_workspace(route)) return route.owner->routes().is_restarting();
  return loading_of(route) != nullptr && loading_of(route)->replaces_the_dead;
}

/// The processes of a module have the same routes, and so has the loading that is to replace them.
bool may_stand_together(const ScriptRoute& one, const ScriptRoute& other) {
  return one.owner != other.owner && loading_of(one) != nullptr && loading_of(other) != nullptr &&
         loading_of(one)->module == loading_of(other)->module;
}

}  // namespace

bool ScriptRoute::is_open_to(const Admission* admission) const {
  if (is_public || admission == nullptr) return is_public;
  return admission->scope == nullptr || std::ranges::count(admission->scope->routes, pattern.text()) > 0;
}

Ref RouteTable::add(ScriptRoute route) {
  const auto added = std::make_shared<const ScriptRoute>(std::move(route));
  const auto number = added->owner->add([&](Attachments::Number) {
    const Lock lock(mutex_);
    forget_the_replaced(lock);
    for (const Row& row : rows_) {
      const ScriptRoute& other = *row.route;
      if (!other.pattern.is_same_as(added->pattern) || may_stand_together(other, *added)) continue;
      if (row.starts_at_end ? other.owner == added->owner : has_lost_workspace(other) && !will_be_replaced(other))
        continue;
      const std::string holder = other.owner == added->owner    ? "this workspace"
                                 : loading_of(other) != nullptr ? "the module " + loading_of(other)->module
                                                                : "another workspace";
      throw Error(Fault::invalid, "the route " + to_text(added->pattern.text()) + " is taken: " + holder +
                                      " already has " + to_text(other.pattern.text()));
    }
    rows_.push_back({.route = added});
    return [this, added] { remove(added); };
  });
  return make_handle(added->owner, number);
}

void RouteTable::remove(const std::shared_ptr<const ScriptRoute>& route) {
  const Lock lock(mutex_);
  const auto row = std::ranges::find(rows_, route, &Row::route);
  if (row == rows_.end()) return;
  if (!will_be_replaced(*route)) {
    rows_.erase(row);
    return;
  }
  ScriptRoute remains = *route;
  remains.function = nullptr;
  *row = {.route = std::make_shared<const ScriptRoute>(std::move(remains)),
          .starts_at_end = loading_of(*route)->starts};
}

void RouteTable::forget_the_replaced(const Lock&) {
  rows_.remove_if([](const Row& row) {
    return row.starts_at_end && (!will_be_replaced(*row.route) || *row.starts_at_end != loading_of(*row.route)->starts);
  });
}

RouteTable::Choice RouteTable::choose(std::string_view method, const Segments& path) {
  // The least is the best.
  const auto rank = [&](const Row& row, bool is_ready) {
    const ScriptRoute& route = *row.route;
    const std::uint64_t serial = loading_of(route) != nullptr ? loading_of(route)->serial : 0;
    const CallCount& calls = route.owner->calls();
    return std::tuple(route.pattern.method() != method, ~serial, !is_ready, calls.under_way.load(),
                      calls.latest.load());
  };
  Choice choice;
  const Row* best = nullptr;
  const Lock lock(mutex_);
  forget_the_replaced(lock);
  for (const Row& row : rows_) {
    const RoutePattern& pattern = row.route->pattern;
    if (!pattern.matches(path) || !row.route->owner->routes().has_started()) continue;
    const bool is_ready = !row.starts_at_end && !has_lost_workspace(*row.route);
    if (!is_ready && !will_be_replaced(*row.route)) continue;
    choice.methods.insert(pattern.method());
    if (pattern.method() != method && (method != "HEAD" || pattern.method() != "GET")) continue;
    const bool is_better =
        best == nullptr || pattern.is_narrower_than(best->route->pattern) ||
        (!best->route->pattern.is_narrower_than(pattern) && rank(row, is_ready) < rank(*best, choice.is_ready));
    if (!is_better) continue;
    best = &row;
    choice.is_ready = is_ready;
  }
  if (choice.methods.contains("GET")) choice.methods.insert("HEAD");
  if (best != nullptr) choice.route = best->route;
  return choice;
}

}  // namespace koine
