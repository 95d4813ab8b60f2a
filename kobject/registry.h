#pragma once

#include <functional>
#include <memory>
#include <span>

#include "kobject/kobject.h"

namespace koine {

class Node;

/// `shared`: a tree of lists and maps that the daemon owns, with scalars and scripts' objects as leaves.
/// Thread-safe. Its lock is never held while an engine is entered.
class Registry {
 public:
  Registry();
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;

  /// A live map. Plain data stored in it, or in any list or map under it, is copied.
  [[nodiscard]] Ref root() const;

  /// One atomic edit, which makes the maps that are missing on the way. A path may lead into a script's object,
  /// unless `before_leaving` throws.
  void set(std::span<const Value> path, const Value& value, const std::function<void()>& before_leaving = {});

  /// Applies a list of RFC 6902 steps under `path`: all or nothing, and one change to observers.
  void patch(std::span<const Value> path, const Value& steps);

  /// About what its data takes in memory. It takes no lock.
  [[nodiscard]] std::size_t bytes() const;
  /// From now on, a write that would make it grow past that is refused with `Fault::limit`.
  void limit_bytes(std::size_t most);

 private:
  std::shared_ptr<Node> root_;
};

}  // namespace koine
