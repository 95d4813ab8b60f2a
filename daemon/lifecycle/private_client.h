#pragma once

#include <string_view>

#include "kobject/activity.h"

namespace koine {

class Connection;
class Shutdown;

/// Ties a private daemon's life to its one client, the `koine` command: the end of its input finishes the daemon, and
/// a hang-up stops it. Adds the method `abandon`, so call it before anything is served.
void live_for(Connection& client, Shutdown& shutdown);

/// Writes scripts' output to the standard streams that a private daemon shares with the command. Stops the daemon
/// where standard output takes no more, or a script could print for ever, or lose its output and still succeed.
void write_for_command(Stream stream, std::string_view text);

}  // namespace koine
