#include "daemon/process/private_client.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "daemon/process/process.h"
#include "daemon/process/shutdown.h"
#include "daemon/session/connection.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "kobject/log.h"

namespace koine {

void live_for(Connection& client, Shutdown& shutdown) {
  client.when_finished([&shutdown] { shutdown.finish(); });
  client.on_hang_up([&shutdown] { shutdown.stop(); });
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
  if (errno == EPIPE) std::_Exit(killed_by_sigpipe);
  log(LogLevel::error, std::string("cannot write the output: ") + std::strerror(errno));
  std::_Exit(EXIT_FAILURE);
}

}  // namespace koine
