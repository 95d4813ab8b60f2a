#include "kobject/observe/route.h"

#include <algorithm>
#include <set>

#include "kobject/observe/dependent_keys.h"
#include "kobject/observe/distant.h"
#include "kobject/observe/hook.h"
#include "kobject/observe/observation.h"
#include "kobject/thread.h"

namespace koine {

class Tap {
 public:
  struct Place {
    Ref object;
    /// For an ordinary object, one key.
    Path path;
    /// As `Watch::lead`.
    std::optional<Path> lead{};
    bool operator==(const Place&) const = default;
  };

  Tap(Place place, const std::shared_ptr<Observation>& observation) : place_(std::move(place)) {
    if (const auto node = std::dynamic_pointer_cast<Node>(place_.object)) {
      watch_ = std::make_shared<const Watch>(node, place_.path, observation, place_.lead);
      start_watch(node->lock(), watch_);
    } else if (auto* distant = dynamic_cast<Distant*>(place_.object.get())) {
      following_ = distant->follow(
          place_.path, observation->needs().warning,
          [observation, lead = place_.lead](const Change& change) { observation->hear_from_afar(lead, change); });
    } else {
      hook_.emplace(place_.object, path_text(place_.path), observation);
    }
  }
  Tap(const Tap&) = delete;
  Tap& operator=(const Tap&) = delete;
  ~Tap() {
    if (watch_) end_watch(watch_->node->lock(), watch_);
    if (following_.cancel) following_.cancel();
  }

  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] std::optional<Error> refusal() const { return hook_ ? hook_->refusal() : following_.refusal; }

 private:
  Place place_;
  std::shared_ptr<const Watch> watch_;
  std::optional<Hook> hook_;
  Distant::Following following_;
};

namespace {

class Tracer {
 public:
  Tracer(const std::shared_ptr<Observation>& observation, const Route& before, Route& route)
      : observation_(observation), before_(before), route_(route) {}

  /// `main` is false on the paths that a key depends on.
  Value follow(Value here, std::span<const Value> path, bool main) {
    auto rest = path;
    while (here.is(Value::Type::object)) {
      const Ref object = here.as_object();
      const auto whole_rest = [&]() -> Tap::Place {
        return {.object = object,
                .path = Path(rest.begin(), rest.end()),
                .lead = main ? std::optional(Path(path.begin(), rest.begin())) : std::nullopt};
      };
      if (dynamic_cast<Distant*>(object.get()) != nullptr) {
        // Only the registry's containers are heard as a whole, and the owner refuses that of any other root.
        if (rest.empty() && !path.empty() && object->language() != "koine") break;
        auto refusal = tap(whole_rest()).refusal();
        if (main && (!rest.empty() || path.empty())) route_.refusal = std::move(refusal);
        break;
      }
      if (auto* node = dynamic_cast<Node*>(object.get())) {
        tap(whole_rest());
        if (main) route_.refusal.reset();
        const Reach found = reach(node->lock(), *node, rest);
        here = found.slot ? Reader().live(*found.slot) : Value();
        rest = rest.last(found.rest.size());
        if (rest.empty()) break;
      } else {
        if (rest.empty()) break;
        auto refusal = tap({.object = object, .path = {rest.front()}}).refusal();
        if (follow_dependencies(object, path_text(rest.first(1)))) refusal.reset();
        if (main) route_.refusal = std::move(refusal);
        here = peek(here, rest.first(1));
        rest = rest.subspan(1);
      }
    }
    return peek(here, rest);
  }

 private:
  /// Whether the key has any. Keys may depend on each other in a ring, so each is followed once.
  bool follow_dependencies(const Ref& object, const std::string& key) {
    const auto paths = dependencies_of(*object, key);
    if (paths.empty()) return false;
    if (followed_.emplace(object.get(), key).second) {
      check_stack();
      for (const Path& path : paths) follow(object, path, false);
    }
    return true;
  }

  const Tap& tap(Tap::Place place) {
    const auto serves = [&](const std::shared_ptr<Tap>& tap) { return tap->place() == place; };
    if (const auto known = std::ranges::find_if(route_.taps, serves); known != route_.taps.end()) return **known;
    const auto kept = std::ranges::find_if(before_.taps, serves);
    auto tap = kept != before_.taps.end() ? *kept : std::make_shared<Tap>(std::move(place), observation_);
    return *route_.taps.emplace_back(std::move(tap));
  }

  const std::shared_ptr<Observation>& observation_;
  const Route& before_;
  Route& route_;
  std::set<std::pair<const KObject*, std::string>> followed_;
};

}  // namespace

Route trace_route(const std::shared_ptr<Observation>& observation, const Ref& root, std::span<const Value> path,
                  const Route& before) {
  Route route;
  route.value = Tracer(observation, before, route).follow(root, path, true);
  return route;
}

Value peek(const Value& root, std::span<const Value> path) {
  try {
    return find_at(root, path, Pass::live).value_or(Value());
  } catch (const Error& error) {
    if (error.is_stop()) throw;
    return {};
  }
}

}  // namespace koine
