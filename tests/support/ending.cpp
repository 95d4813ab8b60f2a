#include "tests/support/ending.h"

#include <csignal>

namespace koine::test {

void stop_cleanly(Daemon& daemon) {
  daemon.connect().ask("ping");
  if (std::getenv("KOINE_TEST_TRANSPORT") != nullptr) return;  // The process is only the relay.
  daemon.process().signal(SIGTERM);
  if (daemon.process().wait() != 0) throw std::runtime_error("the daemon did not stop cleanly");
}

std::string last_words(Daemon& daemon) {
  constexpr std::size_t longest = 4000;
  Process& process = daemon.process();
  const std::string state = process.running() ? "is running" : "ended with status " + std::to_string(process.wait());
  const std::string log = daemon.log();
  // A runtime may follow a crash with pages of its own.
  const std::size_t start = std::min(log.find(": the daemon crashed"), log.size() - std::min(log.size(), longest));
  return "The daemon " + state + ". From its log:\n" + log.substr(log.rfind('\n', start) + 1, 2 * longest);
}

}  // namespace koine::test
