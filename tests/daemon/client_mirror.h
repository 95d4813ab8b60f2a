#pragma once

#include <string>

#include "tests/support/daemon.h"

namespace koine::test {

/// A copy of one registry path on a connection of its own, kept with nlohmann's JSON Patch.
struct ClientMirror {
  ClientMirror(Daemon& daemon, const std::string& path) : path(path), client(daemon.connect()) {
    const Json reply = client.ask("observe", {{"path", path}});
    value = reply.at("value");
    cursor = reply.at("cursor");
  }

  /// Waits for one change, applies it, and gives its patch.
  Json advance() { return apply(client.incoming("changed")); }

  /// Applies all that the daemon has sent, and gives the number of changes.
  int drain() {
    // A `ping` could overtake the end of the `observe`, which passes the first changes on.
    const auto last = client.send("has", {{"path", path}});
    int changes = 0;
    for (Json message; (message = client.next()).value("id", 0) != last; ++changes) apply(message);
    return changes;
  }

  /// Drops the connection, and returns whether the daemon let it resume on a new one.
  bool reconnect(Daemon& daemon) {
    client = daemon.connect();
    const Json reply = client.ask("observe", {{"path", path}, {"since", cursor}});
    cursor = reply.at("cursor");
    if (reply.contains("value")) value = reply["value"];
    // Its reply follows the changes that are replayed.
    client.ask("has", {{"path", path}});
    return reply.value("resumed", false);
  }

  Json apply(const Json& notification) {
    const Json& patch = notification.at("params").at("patch");
    value.patch_inplace(patch);
    cursor = notification["params"].at("cursor");
    return patch;
  }

  std::string path;
  Client client;
  Json value;
  Json cursor;
};

}  // namespace koine::test
