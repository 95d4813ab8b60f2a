#include "daemon/process/private_client.h"

#include "daemon/process/shutdown.h"
#include "daemon/session/connection.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"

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

}  // namespace koine
