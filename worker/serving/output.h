#pragma once

#include <atomic>

#include "kobject/log.h"
#include "peer/link.h"

namespace koine {

/// Where an isolated workspace's output and log go: to the daemon, or to a caller's own streams.
/// Thread-safe, and never destroyed.
class WorkerOutput {
 public:
  WorkerOutput(peer::Link& link, bool has_streams) : link_(link), has_streams_(has_streams) {}

  /// Takes over the log.
  void start();
  /// A script's output, for the current Activity.
  void write(Stream stream, std::string_view text);
  /// Whether that goes to the caller's streams. `writer` may be null.
  [[nodiscard]] bool uses_streams(const Activity* writer) const;
  /// Lets what native code has printed through C's streams reach the daemon, ahead of what follows.
  void catch_up() const;
  /// Whether requests ask for their output, although there are streams.
  void divert(bool diverted) { diverted_ = diverted; }
  /// Closes the caller's streams.
  void give_up_streams();

 private:
  void write_to_stream(Stream stream, std::string_view text);
  void log(LogLevel level, std::string_view text);

  peer::Link& link_;
  std::atomic<bool> has_streams_;
  std::atomic<bool> has_failed_ = false;
  std::atomic<bool> diverted_ = false;
};

}  // namespace koine
