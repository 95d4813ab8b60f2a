#pragma once

#include <cstdint>
#include <memory>

// What libnode exports and its headers leave out. The engine does not load where one of them is missing.
#pragma GCC visibility push(default)
namespace node {

/// The class behind `MultiIsolatePlatform::Create`.
class NodePlatform {
 public:
  /// Ends its threads. It still serves the isolates that are registered afterwards.
  void Shutdown();  // NOLINT(readability-identifier-naming)
};

namespace tracing {

class Agent {
 public:
  /// Completes the trace file.
  struct Deleter {
    void operator()(Agent* agent);
  };

  static std::unique_ptr<Agent, Deleter> CreateDefault();  // NOLINT(readability-identifier-naming)
};

}  // namespace tracing

namespace per_process {
/// What `process.uptime` counts from, on libuv's clock.
extern std::uint64_t node_start_time;
}  // namespace per_process

namespace performance {
/// The same for `performance.now`, and that moment in microseconds since 1970.
extern std::uint64_t performance_process_start;
extern double performance_process_start_timestamp;
}  // namespace performance

}  // namespace node
#pragma GCC visibility pop
