#pragma once

namespace koine {

class Connection;
class Shutdown;

/// Ties a private daemon's life to its one client, the `koine` command: the end of its input finishes the daemon, and
/// a hang-up stops it. Adds the method `abandon`, so call it before anything is served.
void live_for(Connection& client, Shutdown& shutdown);

}  // namespace koine
