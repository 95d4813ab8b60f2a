#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kobject/value.h"

namespace koine {

/// A step of a path as text. A path does not tell 1 from "1", and neither does this.
std::string step_text(const Value& step);

/// The subtrees that are not stored, as seen from one map of the registry. Immutable.
class Transient {
 public:
  Transient() = default;
  explicit Transient(std::span<const std::vector<std::string>> paths);

  /// For where everything is stored.
  static const Transient& nothing();

  /// Whether nothing from here down is stored.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  /// The same, from a key of this map. A list's items have no lasting place, so no path leads through one.
  [[nodiscard]] const Transient& under(const Value& key) const;
  [[nodiscard]] bool is_empty() const { return !is_whole_ && branches_.empty(); }
  [[nodiscard]] const std::map<std::string, std::unique_ptr<Transient>>& branches() const { return branches_; }

 private:
  bool is_whole_ = false;
  std::map<std::string, std::unique_ptr<Transient>> branches_;
};

}  // namespace koine
