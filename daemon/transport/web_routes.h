#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "daemon/access/admission.h"

namespace koine {

class NetworkContext;
struct NetworkSettings;

using WebHeaders = std::vector<std::pair<std::string, std::string>>;

/// An HTTP request, less its body.
struct WebHead {
  std::string method;
  std::string target;
  /// Their names are in lower case.
  WebHeaders headers{};
  bool is_http_1_0 = false;
  bool asks_for_websocket = false;
  /// Whom a wrong token counts against.
  std::string source{};

  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const;
};

struct WebResponse {
  unsigned status = 200;
  std::string body{};
  std::string_view content_type = "text/plain; charset=utf-8";
  WebHeaders headers{};
};

/// The time now, for a Date header.
std::string http_date();

/// Where the request has an allowed Origin.
void add_cors_headers(const WebHead& head, const NetworkSettings& settings, WebResponse& response);

/// What is to be done with a request.
struct WebRoute {
  enum class Kind : std::uint8_t { respond, post, websocket };

  Kind kind = Kind::respond;
  /// Of a `post`, only the headers are filled in.
  WebResponse response{};
  /// A `websocket` without one must send `auth`.
  std::optional<Admission> admission{};
};

/// Checks the Host, the Origin and the token, in that order. `own_host` is the host in the listener's address.
WebRoute route(const WebHead& head, NetworkContext& network, std::string_view own_host);

}  // namespace koine
