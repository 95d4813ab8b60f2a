#pragma once

#include <cstdint>

namespace koine {

enum class Cleanup : std::uint8_t {
  /// On this thread, which may enter engines.
  now,
  /// On another, where it could wait.
  later,
};

/// A client's interest in changes or events. It holds its notifications back until it is opened. Thread-safe.
class Subscription {
 public:
  virtual ~Subscription() = default;

  /// The reply that names it is on its way.
  virtual void open() = 0;
  /// Exactly once. Nothing is sent after it returns.
  virtual void end(Cleanup cleanup) = 0;
};

}  // namespace koine
