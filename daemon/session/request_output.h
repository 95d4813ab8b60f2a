#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "kobject/activity.h"

namespace koine {

class Connection;

/// What the scripts of one request print, where its client asked for that. Thread-safe.
class RequestOutput {
 public:
  enum class Mode : std::uint8_t { stream, capture };

  RequestOutput(Mode mode, Connection& connection, Value request_id, std::size_t most_bytes)
      : mode_(mode), connection_(connection), request_id_(std::move(request_id)), most_bytes_(most_bytes) {}

  [[nodiscard]] bool captures() const { return mode_ == Mode::capture; }

  /// False once it is closed. Streaming waits for a slow client; capturing throws `Fault::limit` when it is full.
  bool write(Stream stream, std::string_view bytes);
  /// Takes no more. Gives `stdout` and `stderr` if they were captured.
  std::vector<Entry> close();

 private:
  void deliver(Stream stream, std::string_view bytes);

  const Mode mode_;
  Connection& connection_;
  const Value request_id_;
  const std::size_t most_bytes_;
  std::mutex mutex_;
  /// All that was captured or, when streaming, the start of a character that the next write will finish.
  std::array<std::string, 2> kept_;
  bool closed_ = false;
};

}  // namespace koine
