#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "kobject/activity.h"

namespace koine {

class Request;

/// The standard input of one request's scripts, where its client has offered to answer for it. Thread-safe.
class RequestInput {
 public:
  explicit RequestInput(const Request& request) : request_(request) {}

  /// Asks the client. Gives nothing once that has gone, or this is closed.
  std::optional<std::string> read_line(const Prompt& prompt);
  /// Ends the input of the threads that outlast the request.
  void close();

 private:
  const Request& request_;
  std::mutex mutex_;
  std::list<Signal*> readers_;
  std::atomic<bool> closed_ = false;
};

}  // namespace koine
