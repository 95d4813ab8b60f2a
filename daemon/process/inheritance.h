#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "daemon/process/settings.h"

namespace koine {

/// What the parent, or systemd, left for the daemon and not for its scripts.
struct Inheritance {
  /// From KOINE_TOKEN.
  std::string token{};
  /// Copies of standard input and output, where a listener is on stdio.
  int input = -1;
  int output = -1;
  /// Listening sockets.
  std::vector<int> sockets{};
  std::string notify_socket{};
  /// Zero for no watchdog.
  std::chrono::microseconds watchdog{};
};

/// All else that it was started with. Call it before any thread starts.
Surroundings note_surroundings();

/// Takes it all out of the environment. Call it first of all. Throws Error.
Inheritance take_inheritance(const Settings& settings);

}  // namespace koine
