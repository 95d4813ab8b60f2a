#pragma once

#include <span>
#include <string>
#include <vector>

#include "kobject/value.h"

namespace koine {

struct TokenScope;

/// What a scope allows at one place of the registry. It keeps no key, and must not outlive the scope.
class Standing {
 public:
  /// At the root.
  explicit Standing(const TokenScope& scope);

  [[nodiscard]] Standing under(const Value& key) const;
  [[nodiscard]] Standing under(std::span<const Value> path) const;
  /// The same for a list or map that has left the registry. A right to one item of a list does not go with that item.
  [[nodiscard]] Standing detached() const;

  /// Each holds for all that is under the place too.
  [[nodiscard]] bool may_read() const { return reads_; }
  [[nodiscard]] bool may_write() const { return writes_; }
  [[nodiscard]] bool may_call() const { return calls_; }
  /// Whether a listed path goes on from here.
  [[nodiscard]] bool leads_on() const { return guide_ != nullptr; }
  /// Whether the scope has any business here.
  [[nodiscard]] bool is_in_reach() const { return reads_ || writes_ || calls_ || leads_on(); }

 private:
  using Keys = std::vector<std::string>;

  /// Takes on the rights of the listed paths that `arrives` accepts, and one of them as the guide.
  void gather(const auto& arrives);

  const TokenScope* scope_;
  /// A listed path whose first `depth_` keys are the place's.
  const Keys* guide_ = nullptr;
  std::size_t depth_ = 0;
  bool reads_ = false;
  bool writes_ = false;
  bool calls_ = false;
  bool is_by_index_ = false;
};

}  // namespace koine
