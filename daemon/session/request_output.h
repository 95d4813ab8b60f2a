#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "kobject/activity.h"

namespace koine {

class Request;

/// What the scripts of one request print and display, where its client asked for that or a job keeps it. Thread-safe.
class RequestOutput {
 public:
  /// Null where all goes to the log.
  static std::unique_ptr<RequestOutput> of(const Request& request);
  /// For `of` alone.
  RequestOutput(const Request& request, bool streams, bool captures);

  /// False once it is closed. Streaming waits for a slow client; capturing throws `Fault::limit` when it is full.
  bool write(Stream stream, std::string_view bytes);
  /// The same for what `wire_bundle` gave.
  bool display(const Value& bundle);
  /// Takes no more. Gives `stdout`, `stderr` and any `displays`, if they were captured.
  std::vector<Entry> close();

 private:
  using Lock = std::unique_lock<std::mutex>;

  Lock lock_with_room();
  void count_captured(const Lock& lock, std::size_t bytes);
  void deliver(Stream stream, std::string_view bytes) const;

  const Request& request_;
  const bool streams_;
  const bool captures_;
  std::mutex mutex_;
  /// The start of a character that the next write will finish.
  std::array<std::string, 2> unfinished_;
  std::array<std::string, 2> captured_;
  std::vector<Value> displays_;
  std::size_t captured_bytes_ = 0;
  bool closed_ = false;
};

}  // namespace koine
