#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "kobject/error.h"
#include "worker/control/wishes.h"

namespace koine {

/// The process of an isolated workspace, with its descendants. Thread-safe, and no method waits.
/// Dropping it kills them all, unless they were spared.
class WorkerProcess {
 public:
  virtual ~WorkerProcess() = default;

  [[nodiscard]] virtual int pid() const = 0;
  /// The daemon's end of the socket for the peer protocol, which the caller then owns. Only once.
  virtual int take_socket() = 0;
  /// What it shares with no other process. Zero once it has ended.
  [[nodiscard]] virtual std::size_t memory_bytes() const = 0;

  /// Runs `action` once, on any thread, when the process has ended and its descendants are gone or spared.
  /// It runs at once if that is past, and must not wait.
  virtual void on_end(std::function<void(const ProcessEnd& end)> action) = 0;
  /// Kills it and every descendant. `reason` is the one that `on_end` then gives.
  virtual void kill(std::string reason) = 0;
  /// Sends a signal to the process, or as a terminal does, to its group.
  virtual void signal(int number, bool to_group) = 0;
  /// From now on, if it exits, its descendants run on until they end or the daemon does.
  virtual void spare_descendants() = 0;
  /// It stands in for that language's interpreter, so its template readies the next child for the same.
  virtual void note_program(std::string_view language) = 0;
};

}  // namespace koine
