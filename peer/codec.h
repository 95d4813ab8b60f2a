#pragma once

#include <set>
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
  /// On a guarded link, one whose values are past a limit has that error in their place.
  Message read(std::string_view bytes);

  Link& link;
  Exports<KObject> exported_objects;
  Imports<RemoteObject> imported_objects;
  Exports<Activity> exported_activities;
  Imports<RemoteActivity> imported_activities;
  /// Those of a guarded link's objects, which must not use up the names of all links.
  std::set<std::string, std::less<>> guests_languages;
};

}  // namespace koine::peer
