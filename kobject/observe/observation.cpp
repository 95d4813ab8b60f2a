#include "kobject/observe/observation.h"

#include <algorithm>
#include <array>

#include "kobject/activity.h"
#include "kobject/delivery.h"
#include "kobject/observe/distant.h"
#include "kobject/observe/unfinished.h"

namespace koine {
namespace {

/// A script may call `will_change` and never `did_change`.
constexpr std::size_t most_open_assignments = 1024;

bool serves_dependent_key(const Hit& hit) { return !hit.watch->lead; }

Value value_of(const Reach& side) { return side.slot ? peek(Reader().live(*side.slot), side.rest) : Value(); }

Path path_of(const Hit& hit) {
  Path path = *hit.watch->lead;
  path.insert(path.end(), hit.keys.begin(), hit.keys.end());
  return path;
}

}  // namespace

std::shared_ptr<Observation> Observation::start(Ref root, Path path, ObserveOptions options, Observer observer) {
  if (path.empty() && dynamic_cast<Node*>(root.get()) == nullptr && dynamic_cast<Distant*>(root.get()) == nullptr) {
    throw Error(Fault::invalid, "outside the registry an object cannot be observed whole: name a key");
  }
  auto self = std::make_shared<Observation>(std::move(root), std::move(path), options.prior, std::move(observer));
  try {
    const Value value = self->relink();
    if (const auto refusal = self->refusal(); refusal && !options.lenient) throw Error(*refusal);
    if (options.initial) {
      Delivery::run_each(std::array{value}, [&](const Value& now) { self->tell({.path = self->path_, .now = now}); });
    }
  } catch (...) {
    self->cancel();
    throw;
  }
  return self;
}

Observation::Observation(Ref root, Path path, bool prior, Observer observer)
    : Watcher({.warning = prior}),
      root_(std::move(root)),
      path_(std::move(path)),
      observer_(std::make_shared<const Observer>(std::move(observer))) {}

void Observation::cancel() {
  Route route;
  std::shared_ptr<const Observer> observer;
  const std::lock_guard lock(mutex_);
  std::swap(route, route_);
  std::swap(observer, observer_);
  assignments_.clear();
}

Value Observation::relink() {
  Route before;
  Route route;
  std::unique_lock lock(mutex_);
  if (!observer_) return {};
  const auto trace = ++traces_started_;
  before.taps = route_.taps;
  lock.unlock();

  route = trace_route(shared_from_this(), root_, path_, before);
  Value value = route.value;
  lock.lock();
  if (observer_ && trace > trace_in_use_) {
    trace_in_use_ = trace;
    std::swap(route, route_);
  }
  return value;
}

std::optional<Error> Observation::refusal() {
  const std::lock_guard lock(mutex_);
  return route_.refusal;
}

void Observation::hear_from_afar(const std::optional<Path>& lead, Change change) {
  if (!lead && change.prior) return tell({.path = path_, .old = peek(root_, path_), .prior = true});
  if (!lead) return hear_of_dependency();
  change.path.insert(change.path.begin(), lead->begin(), lead->end());
  if (change.path.size() == path_.size() && !change.prior) {
    const std::lock_guard lock(mutex_);
    route_.value = change.now;
  }
  tell(change);
}

void Observation::hear_of_dependency() {
  const Value old = last_value();
  prepare([&]() -> std::optional<Change> { return Change{.path = path_, .old = old, .now = relink()}; })();
}

void Observation::warn_of_assignment() {
  if (!needs().warning) return;
  {
    const std::lock_guard lock(mutex_);
    const auto warned = [](const Assignment& open) { return open.thread == logical_thread() && !open.told; };
    if (std::ranges::any_of(assignments_, warned)) return;
  }
  tell({.path = path_, .old = peek(root_, path_), .prior = true});
}

void Observation::begin_assignment(const KObject& object, const std::string& key) {
  Value old = peek(root_, path_);
  const std::lock_guard lock(mutex_);
  if (assignments_.size() == most_open_assignments) assignments_.erase(assignments_.begin());
  assignments_.push_back({.thread = logical_thread(), .object = &object, .key = key, .old = std::move(old)});
}

std::function<void()> Observation::end_assignment(const KObject& object, const std::string& key) {
  const auto assignment = take_assignment(object, key);
  const Value old = assignment ? assignment->old : last_value();
  return prepare([&]() -> std::optional<Change> {
    const Value now = relink();
    if (assignment && assignment->told && old == now) return std::nullopt;

    const std::lock_guard lock(mutex_);
    for (Assignment& outer : assignments_) {
      if (outer.thread != logical_thread()) continue;
      outer.old = now;
      outer.told = true;
    }
    return Change{.path = path_, .old = old, .now = now};
  });
}

void Observation::abandon_assignment(const KObject& object, const std::string& key) {
  take_assignment(object, key);
  // A setter that was stopped may have stored the value first.
  if (const Activity* writer = Activity::current(); writer != nullptr && writer->stopped()) catch_up_elsewhere(false);
}

/// Reads a change that has happened, and gives the call that tells it. After a stop it reads once more, in the time
/// that cleanup has.
std::function<void()> Observation::prepare(FunctionRef<std::optional<Change>()> read) {
  std::optional<Change> change;
  std::optional<Error> stop;
  for (bool again = true; again;) {
    try {
      change = read();
      again = false;
    } catch (const Error& error) {
      if (!is_own_stop(error)) throw;
      again = !std::exchange(stop, error);
      if (!again) catch_up_elsewhere(true);
    }
  }
  return [self = shared_from_this(), change = std::move(change), stop = std::move(stop)] {
    if (!stop) return change ? self->tell(*change) : void();
    // What the observer raises must not take the stop's place.
    if (change) Delivery::run_each(std::array{*change}, [&](const Change& only) { self->tell(only); });
    throw Error(*stop);
  };
}

void Observation::catch_up_elsewhere(bool surely_changed) {
  finish_elsewhere([self = shared_from_this(), surely_changed] {
    const Change change{.path = self->path_, .old = self->last_value(), .now = self->relink()};
    if (surely_changed || change.old != change.now) self->tell(change);
  });
}

std::optional<Observation::Assignment> Observation::take_assignment(const KObject& object, const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(assignments_.rbegin(), assignments_.rend(), [&](const Assignment& open) {
    return open.thread == logical_thread() && open.object == &object && open.key == key;
  });
  if (found == assignments_.rend()) return std::nullopt;
  Assignment taken = std::move(*found);
  assignments_.erase(std::next(found).base());
  return taken;
}

void Observation::warn(const std::vector<Hit>& hits) {
  if (std::ranges::any_of(hits, serves_dependent_key)) {
    return tell({.path = path_, .old = peek(root_, path_), .prior = true});
  }
  Delivery::run_each(hits, [&](const Hit& hit) {
    tell({.path = path_of(hit), .kind = hit.kind, .old = value_of(hit.old), .prior = true});
  });
}

std::function<void()> Observation::note(const InTree&, std::vector<Hit> hits) {
  return [self = shared_from_this(), hits = std::move(hits)] { self->hear(hits); };
}

void Observation::hear(const std::vector<Hit>& hits) {
  if (std::ranges::any_of(hits, serves_dependent_key)) return hear_of_dependency();
  const auto change_in = [](const Hit& hit) {
    return Change{.path = path_of(hit), .kind = hit.kind, .old = value_of(hit.old), .now = value_of(hit.now)};
  };
  Delivery::run_each(hits, [&](const Hit& hit) {
    if (!hit.old.rest.empty() || !hit.now.rest.empty()) {
      return prepare([&]() -> std::optional<Change> {
        relink();
        return change_in(hit);
      })();
    }
    const Change change = change_in(hit);
    if (change.path.size() == path_.size()) {
      const std::lock_guard lock(mutex_);
      route_.value = change.now;
    }
    tell(change);
  });
}

Value Observation::last_value() {
  const std::lock_guard lock(mutex_);
  return route_.value;
}

void Observation::tell(const Change& change) {
  std::unique_lock lock(mutex_);
  const auto observer = observer_;
  lock.unlock();
  if (observer) (*observer)(change);
}

}  // namespace koine
