#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/access/admission.h"
#include "daemon/transport/route_call.h"
#include "daemon/transport/web_message.h"

namespace koine {

class NetworkContext;
struct NetworkSettings;

/// None unless the request has an Origin that `allow-origin` lists.
WebHeaders cors_headers(const WebHead& head, const NetworkSettings& settings);

/// Empty where the request has none.
std::string_view bearer_token(const WebHead& head);

/// What is to be done with a request.
struct WebRoute {
  enum class Kind : std::uint8_t { respond, post, websocket, script, file };

  Kind kind = Kind::respond;
  /// Of a `respond`; and of a `file`, for where there is none.
  WebResponse response{};
  /// A `websocket` without one must send `auth`.
  std::optional<Admission> admission{};
  /// Of a `script`.
  std::optional<RouteRequest> request{};
  /// Of a `file`.
  Segments file{};
  /// What its response counts for: a route's pattern, "static" or nothing.
  std::string label{};
  /// Those that let another origin's page read the response.
  WebHeaders cors{};
};

/// Checks the Host, the Origin and the token, in that order. `own_host` is the host in the listener's address.
WebRoute route(const WebHead& head, NetworkContext& network, std::string_view own_host);

}  // namespace koine
