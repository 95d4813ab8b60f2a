#pragma once

#include <string>
#include <string_view>

#include "peer/message.h"
#include "peer/references.h"

namespace koine::peer {

class Link;
class RemoteActivity;
class RemoteObject;

/// Turns one link's messages into bytes and back, and keeps the objects and activities that they refer to.
/// Thread-safe, but messages must be read in the order in which they came.
struct Codec {
  explicit Codec(Link& link) : link(link) {}

  /// Throws past a limit, and then has counted nothing as sent.
  std::string write(const Message& message);
  Message read(std::string_view bytes);

  Link& link;
  Exports<KObject> exported_objects;
  Imports<RemoteObject> imported_objects;
  Exports<Activity> exported_activities;
  Imports<RemoteActivity> imported_activities;
};

}  // namespace koine::peer
