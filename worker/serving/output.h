#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "kobject/log.h"
#include "peer/link.h"
#include "worker/serving/output_pipes.h"

namespace koine {

/// Where an isolated workspace's output and log go: to the daemon, or to a caller's own streams.
/// Thread-safe, and never destroyed.
class WorkerOutput {
 public:
  WorkerOutput(peer::Link& link, std::optional<OutputPipes> pipes) : link_(link), pipes_(pipes), has_streams_(!pipes) {}

  /// Takes over the log, and the reading of the pipes.
  void start();
  /// A script's output, for the current Activity.
  void write(Stream stream, std::string_view text);
  /// Hands on what has been written to descriptors 1 and 2 so far.
  void catch_up();
  /// Whether requests ask for their output, although there are streams.
  void divert(bool diverted) { diverted_ = diverted; }
  /// Closes the caller's streams.
  void give_up_streams();

 private:
  void write_to_stream(Stream stream, std::string_view text);
  void log(LogLevel level, std::string_view text);
  void pump();
  void drain();

  peer::Link& link_;
  const std::optional<OutputPipes> pipes_;
  std::atomic<bool> has_streams_;
  std::atomic<bool> diverted_ = false;
  /// Held from reading a pipe until the daemon has that text.
  std::mutex draining_;
};

}  // namespace koine
