#pragma once

#include <array>
#include <functional>
#include <memory>
#include <mutex>

#include "kobject/activity.h"
#include "worker/control/descriptor.h"

namespace koine {

class Poller;
class Threads;

/// Reads what a process and its descendants write to descriptors 1 and 2, for as long as any of them can. Thread-safe.
class OutputPipes : public std::enable_shared_from_this<OutputPipes> {
 public:
  /// Gets one piece at a time. It may wait, and what it throws is logged.
  using Reader = std::function<void(Stream, std::string_view)>;

  struct Opened {
    std::shared_ptr<OutputPipes> pipes{};
    /// For the process: an empty input, and the two ends to write to.
    std::array<control::Descriptor, 3> streams;
  };

  static Opened open(Poller& poller, Threads& threads, Reader reader);
  /// For `open` alone.
  OutputPipes(Poller& poller, Threads& threads, Reader reader)
      : poller_(poller), threads_(threads), reader_(std::move(reader)) {}

  /// When it returns, the reader has had all that was written before.
  void drain();

 private:
  [[nodiscard]] int pipe_of(Stream stream) const { return pipes_.at(static_cast<std::size_t>(stream)).get(); }
  void watch(Stream stream);
  /// False once the pipe has no writer left.
  bool read(const std::lock_guard<std::mutex>& lock, Stream stream);

  Poller& poller_;
  Threads& threads_;
  const Reader reader_;
  std::array<control::Descriptor, 2> pipes_;
  std::mutex mutex_;
};

}  // namespace koine
