#include "daemon/lifecycle/private_client.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "daemon/lifecycle/shutdown.h"
#include "daemon/session/connection.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "host/process/process.h"
#include "kobject/log.h"

namespace koine {
namespace {

/// Stops the daemon with a status. Null until the command is served, and then never destroyed.
std::atomic<const std::function<void(int)>*> give_up = nullptr;

}  // namespace

void live_for(Connection& client, Shutdown& shutdown) {
  client.when_finished([&shutdown] { shutdown.finish(); });
  client.on_hang_up([&shutdown] { shutdown.stop(); });
  give_up = new std::function<void(int)>([&shutdown, connection = client.shared_from_this()](int status) {
    shutdown.fail_with(status);
    connection->drop();
  });
  client.services().methods.add({.name = "abandon",
                                 .summary = "Do not wait for timers and threads at the end, as after a call to exit.",
                                 .lane = Lane::control},
                                [&shutdown](Request&) {
                                  shutdown.abandon_background();
                                  return Value();
                                });
}

void write_for_command(Stream stream, std::string_view text) {
  constexpr int killed_by_sigpipe = 128 + SIGPIPE;
  if (write_fully(stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO, text) || stream == Stream::err) return;
  const int cause = errno;
  if (static std::atomic_flag failed; failed.test_and_set()) return;
  if (cause != EPIPE) log(LogLevel::error, std::string("cannot write the output: ") + std::strerror(cause));
  const int status = cause == EPIPE ? killed_by_sigpipe : EXIT_FAILURE;
  if (const auto* stop = give_up.load()) return (*stop)(status);
  std::_Exit(status);
}

}  // namespace koine
