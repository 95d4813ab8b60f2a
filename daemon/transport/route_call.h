#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "daemon/access/admission.h"
#include "daemon/access/url_text.h"
#include "daemon/transport/web_message.h"

namespace koine {

class Connection;
class NetworkContext;

/// A request that a route has been found for.
struct RouteRequest {
  /// With no token of the daemon's among its headers.
  WebHead head;
  /// The route's.
  std::string pattern;
  /// As it was sent, and as it reads.
  std::string path;
  Segments segments;
  Value query;
  /// Empty where it showed no token.
  std::optional<Admission> admission;
  std::string body{};
};

/// Calls the route's function as the one request of a connection of its own, so that deadlines, limits, stops and the
/// wait for the disk are those of any other. The rest is as for `run_post`.
std::shared_ptr<Connection> run_route(const NetworkContext& network, RouteRequest request,
                                      std::function<void(WebResponse)> done);

}  // namespace koine
