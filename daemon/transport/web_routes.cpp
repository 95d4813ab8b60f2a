#include "daemon/transport/web_routes.h"

#include <arpa/inet.h>

#include <algorithm>
#include <chrono>
#include <format>

#include "daemon/session/health.h"
#include "daemon/session/services.h"
#include "daemon/transport/network_context.h"
#include "kobject/text.h"
#include "protocol/scalars.h"

namespace koine {
namespace {

WebRoute respond(unsigned status, const std::string& text, WebHeaders headers = {}) {
  return {.response = {.status = status, .body = text.empty() ? "" : text + '\n', .headers = std::move(headers)}};
}

WebRoute refuse(const NetworkContext& network, unsigned status, const std::string& cause, WebHeaders headers = {}) {
  network.note_refusal(cause);
  return respond(status, cause, std::move(headers));
}

struct Target {
  /// Only in the absolute form, where it overrules the Host header.
  std::optional<std::string_view> authority;
  std::string_view path;
};

Target read_target(std::string_view target) {
  target = target.substr(0, target.find('?'));
  const std::string scheme = lower_case(target.substr(0, target.find("//")));
  if ((scheme != "http:" && scheme != "https:") || scheme.size() == target.size()) return {.path = target};
  target.remove_prefix(scheme.size() + 2);
  const std::string_view authority = target.substr(0, target.find('/'));
  return {.authority = authority, .path = target.substr(authority.size())};
}

/// A host and perhaps a port, as RFC 3986 has them.
bool is_authority(std::string_view text) {
  const bool bracketed = text.starts_with('[');
  const std::string_view host = bracketed ? text.substr(0, text.find(']') + 1) : text.substr(0, text.find(':'));
  const std::string_view port = text.substr(host.size());
  return !host.empty() && host.find_first_of(bracketed ? " \t" : " \t\"#/<>?@[\\]^`{|}") == std::string_view::npos &&
         (port.empty() || (port.starts_with(':') && port.find_first_not_of("0123456789", 1) == std::string_view::npos));
}

/// Why the body cannot be read, if it cannot. A proxy in front might disagree about where such a body ends.
std::optional<WebResponse> refuse_coding(const WebHead& head) {
  if (const auto header = head.header("transfer-encoding")) {
    const std::string codings = lower_case(*header);
    const std::string last = codings.substr(codings.find_last_of(", \t") + 1);
    if (head.is_http_1_0 || last != "chunked" || head.header("content-length")) {
      return respond(400, "the length of the body is unclear").response;
    }
    if (codings != last) return respond(501, "the only transfer coding here is chunked").response;
  }
  if (lower_case(head.header("content-encoding").value_or("identity")) == "identity") return {};
  return respond(415, "send the body with no Content-Encoding", {{"Accept-Encoding", "identity"}}).response;
}

bool is_websocket_key(std::string_view text) {
  constexpr std::size_t key_bytes = 16;
  const auto key = read_base64(text);
  return key && key->data.size() == key_bytes;
}

/// A page can point a name of its own at this machine, but not a number.
bool is_known_host(std::string_view header, const NetworkSettings& settings, std::string_view own_host) {
  in6_addr unused{};
  if (header.starts_with('[')) {
    return inet_pton(AF_INET6, std::string(header.substr(1, header.find(']') - 1)).c_str(), &unused) == 1;
  }
  const std::string name = lower_case(header.substr(0, header.rfind(':')));
  return inet_pton(AF_INET, name.c_str(), &unused) == 1 || name == "localhost" || name == lower_case(own_host) ||
         std::ranges::count(settings.hosts, name) > 0;
}

bool is_known_origin(std::string_view header, const NetworkSettings& settings) {
  return std::ranges::count(settings.origins, lower_case(header)) > 0;
}

std::optional<Admission> admit_bearer(std::string_view authorization, const std::string& source,
                                      NetworkContext& network) {
  constexpr std::string_view scheme = "bearer ";
  const auto token = authorization.find_first_not_of(' ', scheme.size());
  if (token == std::string_view::npos || lower_case(authorization.substr(0, scheme.size())) != scheme) return {};
  return network.admit(source, authorization.substr(token));
}

WebRoute route_by_target(const WebHead& head, std::string_view path, NetworkContext& network) {
  if (path == "*" && head.method == "OPTIONS") return respond(204, "");
  const bool reads = head.method == "GET" || head.method == "HEAD";
  if (path != "/rpc" && path != "/healthz" && path != "/metrics") return respond(404, "JSON-RPC goes to /rpc");
  // A browser sends no token with this question.
  if (head.method == "OPTIONS") {
    return respond(204, "",
                   {{"Access-Control-Allow-Methods", "GET, POST"},
                    {"Access-Control-Allow-Headers", "Authorization, Content-Type, Koine-Workspace"},
                    {"Access-Control-Max-Age", "600"}});
  }
  if (path != "/rpc" && !reads) return respond(405, "only GET is served here", {{"Allow", "GET, HEAD"}});
  if (path == "/healthz") {
    const std::string complaint = network.health.complaint();
    return complaint.empty() ? respond(200, "ok") : respond(503, complaint);
  }

  const auto authorization = head.header("authorization");
  const bool upgrades = path == "/rpc" && head.asks_for_websocket;
  if (upgrades && !is_websocket_key(head.header("sec-websocket-key").value_or(""))) {
    return respond(400, "Sec-WebSocket-Key must be 16 bytes in base64");
  }
  if (upgrades && head.header("sec-websocket-version") != "13") {
    return respond(426, "only version 13 of WebSocket is spoken here",
                   {{"Sec-WebSocket-Version", "13"}, {"Upgrade", "websocket"}, {"Connection", "Upgrade"}});
  }
  // Nor can a browser give a WebSocket a header.
  if (upgrades && !authorization) return {.kind = WebRoute::Kind::websocket};
  auto admission = admit_bearer(authorization.value_or(""), head.source, network);
  if (!admission) {
    return refuse(network, 401, authorization ? "the token is wrong" : "send the token as Authorization: Bearer",
                  {{"WWW-Authenticate", "Bearer"}});
  }
  if (path == "/metrics") {
    if (admission->scope != nullptr) return refuse(network, 403, "a scoped token may not read metrics");
    return {.response = {.body = network.services.metrics.report(network.services),
                         .content_type = "text/plain; version=0.0.4; charset=utf-8"},
            .admission = admission};
  }
  if (!upgrades && head.method != "POST") return respond(405, "POST here, or open a WebSocket", {{"Allow", "POST"}});
  admission->workspace = head.header("koine-workspace").value_or("");
  admission->replies_only = !upgrades;
  return {.kind = upgrades ? WebRoute::Kind::websocket : WebRoute::Kind::post, .admission = std::move(admission)};
}

}  // namespace

std::string http_date() {
  return std::format("{:%a, %d %b %Y %T} GMT",
                     std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
}

void add_cors_headers(const WebHead& head, const NetworkSettings& settings, WebResponse& response) {
  const auto origin = head.header("origin");
  if (!origin || !is_known_origin(*origin, settings)) return;
  response.headers.emplace_back("Access-Control-Allow-Origin", *origin);
  response.headers.emplace_back("Vary", "Origin");
}

std::optional<std::string_view> WebHead::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &WebHeaders::value_type::first);
  return found == headers.end() ? std::nullopt : std::optional<std::string_view>(found->second);
}

WebRoute route(const WebHead& head, NetworkContext& network, std::string_view own_host) {
  // A proxy in front might go by the other one.
  for (const std::string name : {"host", "origin", "authorization", "koine-workspace", "transfer-encoding"}) {
    if (std::ranges::count(head.headers, name, &WebHeaders::value_type::first) > 1) {
      return respond(400, "the header " + name + " is given twice");
    }
  }
  const NetworkSettings& settings = network.services.settings.network;
  if (!head.header("host") && !head.is_http_1_0) return respond(400, "the Host header is missing");
  const Target target = read_target(head.target);
  const auto host = target.authority ? target.authority : head.header("host");
  if (host && !is_authority(*host)) return respond(400, "the Host is malformed");
  if (const auto refusal = refuse_coding(head)) return {.response = *refusal};
  if (host && !is_known_host(*host, settings, own_host)) {
    return refuse(network, 403, "this Host is not allowed (setting allow-host)");
  }
  const auto origin = head.header("origin");
  if (origin && !is_known_origin(*origin, settings)) {
    return refuse(network, 403, "this Origin is not allowed (setting allow-origin)");
  }
  const std::string_view workspace = head.header("koine-workspace").value_or("");
  WebRoute found = scrub_utf8(workspace) == workspace ? route_by_target(head, target.path, network)
                                                      : respond(400, "the Koine-Workspace header is not UTF-8");
  add_cors_headers(head, settings, found.response);
  return found;
}

}  // namespace koine
