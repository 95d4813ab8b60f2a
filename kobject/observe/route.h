#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kobject/path.h"

namespace koine {

class Observation;

/// A watch on a stretch of the registry, a hook on an ordinary object, or an observation in another process. It ends
/// with its last owner, which must hold no lock.
class Tap;

/// All that must be heard to follow one path as its links now stand, dependent keys included.
struct Route {
  std::vector<std::shared_ptr<Tap>> taps{};
  /// What stands at the end, live, or null.
  Value value{};
  /// Why the last object on the way cannot be heard.
  std::optional<Error> refusal{};
};

/// Taps each link before reading it, so that no write falls between. Those of `before` that still serve are kept.
/// Enters engines, so hold no lock.
Route trace_route(const std::shared_ptr<Observation>& observation, const Ref& root, std::span<const Value> path,
                  const Route& before);

/// What stands at `path`, live. A missing link reads as null, and so does a getter that raises; only a stop is thrown.
Value peek(const Value& root, std::span<const Value> path);

}  // namespace koine
