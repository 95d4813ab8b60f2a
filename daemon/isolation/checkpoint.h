#pragma once

#include "peer/message.h"

namespace koine {

namespace peer {
class Link;
}

/// All that a sandbox has in place of the commons. Thread-safe.
class Checkpoint {
 public:
  virtual ~Checkpoint() = default;

  /// Its `shared`.
  virtual Ref registry() = 0;
  /// For `patch`, `listen` and `emit`. It refuses any other verb.
  virtual Value answer(peer::Link& link, peer::Verb verb, const peer::Values& values) = 0;
};

}  // namespace koine
