#pragma once

#include "kobject/observe/observation.h"

namespace koine {

/// What a KObject of another process offers besides: it is observed where it lives. Hold no lock.
class Distant {
 public:
  struct Following {
    /// Never waits.
    std::function<void()> cancel{};
    /// As `Observation::refusal`.
    std::optional<Error> refusal{};
  };

  virtual ~Distant() = default;

  virtual Following follow(const Path& path, bool prior, Observation::Observer observer) = 0;
  /// `will_change`, or once it `has_changed`, `did_change`.
  virtual void announce(const std::string& key, bool has_changed) = 0;
  /// `add_dependencies`, for as long as the two processes are linked.
  virtual void depend(const std::string& key, const std::vector<Path>& paths) = 0;
};

}  // namespace koine
