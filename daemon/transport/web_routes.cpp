#include "daemon/transport/web_routes.h"

#include <arpa/inet.h>

#include <algorithm>

#include "daemon/access/route_table.h"
#include "daemon/session/cluster.h"
#include "daemon/session/health.h"
#include "daemon/session/services.h"
#include "daemon/transport/network_context.h"
#include "kobject/text.h"
#include "protocol/scalars.h"

namespace koine {
namespace {

WebRoute respond(unsigned status, const std::string& text, WebHeaders headers = {}) {
  return {.response = plain_response(status, text, std::move(headers))};
}

WebRoute refuse(const NetworkContext& network, unsigned status, const std::string& cause, WebHeaders headers = {}) {
  network.note_refusal(cause);
  return respond(status, cause, std::move(headers));
}

struct Target {
  /// Only in the absolute form, where it overrules the Host header.
  std::optional<std::string_view> authority;
  std::string_view path;
  std::string_view query;
};

Target read_target(std::string_view target) {
  const std::size_t mark = target.find('?');
  const std::string_view query = mark == std::string_view::npos ? "" : target.substr(mark + 1);
  target = target.substr(0, mark);
  const std::string scheme = lower_case(target.substr(0, target.find("//")));
  if ((scheme != "http:" && scheme != "https:") || scheme.size() == target.size())
    return {.path = target, .query = query};
  target.remove_prefix(scheme.size() + 2);
  const std::string_view authority = target.substr(0, target.find('/'));
  target.remove_prefix(authority.size());
  return {.authority = authority, .path = target.empty() ? "/" : target, .query = query};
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

/// Whether the page came from this very listener. A proxy that ends TLS must say so.
bool is_own_origin(std::string_view origin, std::string_view host, const WebHead& head) {
  const bool is_https = head.is_over_tls || lower_case(head.header("x-forwarded-proto").value_or("")) == "https";
  return lower_case(origin) == (is_https ? "https://" : "http://") + lower_case(host);
}

bool is_service(std::string_view path) { return path == "/rpc" || path == "/healthz" || path == "/metrics"; }

WebRoute ask_for_token(const WebHead& head, const NetworkContext& network) {
  return refuse(network, 401,
                head.header("authorization") ? "the token is wrong" : "send the token as Authorization: Bearer",
                {{"WWW-Authenticate", "Bearer"}});
}

std::optional<Admission> admit_bearer(const WebHead& head, NetworkContext& network) {
  const std::string_view token = bearer_token(head);
  return token.empty() ? std::nullopt : network.admit(head.source, token);
}

WebRoute route_to_script(const WebHead& head, const Target& target, Segments path, const ScriptRoute& route,
                         NetworkContext& network) {
  // On a public route the header may hold a secret of the route's own.
  auto admission = admit_bearer(head, network);
  if (!route.is_open_to(admission ? &*admission : nullptr)) {
    return admission ? refuse(network, 403, "this token may not use the route") : ask_for_token(head, network);
  }
  const auto is_text = [](std::string_view bytes) { return scrub_utf8(bytes) == bytes; };
  auto query = read_query(target.query);
  if (!query || !is_text(target.path) || !std::ranges::all_of(path, is_text)) {
    return respond(400, "the path or the query is not UTF-8");
  }
  RouteRequest request{.head = head,
                       .pattern = route.pattern.text(),
                       .path = std::string(target.path),
                       .segments = std::move(path),
                       .query = std::move(*query),
                       .admission = admission};
  if (admission)
    std::erase_if(request.head.headers, [](const auto& header) { return header.first == "authorization"; });
  return {.kind = WebRoute::Kind::script, .admission = std::move(admission), .request = std::move(request)};
}

/// For a path that has routes, though not for this method.
WebRoute offer_methods(const WebHead& head, const std::set<std::string>& methods) {
  std::string allowed;
  for (const std::string& method : methods) allowed.append(allowed.empty() ? "" : ", ").append(method);
  if (head.method != "OPTIONS") return respond(405, "this path takes only " + allowed, {{"Allow", allowed}});
  WebHeaders headers{{"Allow", allowed}, {"Access-Control-Allow-Methods", allowed}, {"Access-Control-Max-Age", "600"}};
  if (const auto wanted = head.header("access-control-request-headers")) {
    headers.emplace_back("Access-Control-Allow-Headers", *wanted);
  }
  return respond(204, "", std::move(headers));
}

/// Routes come before files.
WebRoute route_to_site(const WebHead& head, const Target& target, NetworkContext& network) {
  if (target.path == "*" && head.method == "OPTIONS") return respond(204, "");
  auto path = read_segments(target.path);
  if (!path) return respond(400, "the path is malformed, or has a segment . or ..");
  WebRoute found =
      respond(404, network.static_files.has_folder() ? "there is nothing at this path" : "JSON-RPC goes to /rpc");
  if (is_daemons_own(*path)) return found;
  const RouteTable::Choice choice = network.routes.choose(head.method, *path);
  // A browser sends no token with its question.
  const bool is_preflight = head.method == "OPTIONS" && head.header("access-control-request-method");
  if (choice.route && (choice.route->is_public || !is_preflight)) {
    found = route_to_script(head, target, std::move(*path), *choice.route, network);
    found.label = choice.route->pattern.text();
    return found;
  }
  if (!choice.methods.empty()) found = offer_methods(head, choice.methods);
  const bool reads = head.method == "GET" || head.method == "HEAD";
  if (!network.static_files.has_folder() || (!reads && !choice.methods.empty())) return found;
  return {
      .kind = WebRoute::Kind::file, .response = std::move(found.response), .file = std::move(*path), .label = "static"};
}

WebRoute route_to_service(const WebHead& head, std::string_view path, NetworkContext& network) {
  const bool reads = head.method == "GET" || head.method == "HEAD";
  // A browser sends no token with this question.
  if (head.method == "OPTIONS") {
    return respond(204, "",
                   {{"Access-Control-Allow-Methods", "GET, POST"},
                    {"Access-Control-Allow-Headers", "Authorization, Content-Type, Koine-Workspace"},
                    {"Access-Control-Max-Age", "600"}});
  }
  if (path != "/rpc" && !reads) return respond(405, "only GET is served here", {{"Allow", "GET, HEAD"}});
  if (path == "/healthz") {
    const Cluster* const cluster = network.services.cluster;
    if (cluster != nullptr && cluster->is_draining()) return respond(503, "the daemon is stopping");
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
  auto admission = admit_bearer(head, network);
  if (!admission) return ask_for_token(head, network);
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

std::string_view bearer_token(const WebHead& head) {
  constexpr std::string_view scheme = "bearer ";
  const std::string_view authorization = head.header("authorization").value_or("");
  const auto token = authorization.find_first_not_of(' ', scheme.size());
  if (token == std::string_view::npos || lower_case(authorization.substr(0, scheme.size())) != scheme) return {};
  return authorization.substr(token);
}

WebHeaders cors_headers(const WebHead& head, const NetworkSettings& settings) {
  const auto origin = head.header("origin");
  if (!origin || !is_known_origin(*origin, settings)) return {};
  return {{"Access-Control-Allow-Origin", std::string(*origin)}, {"Vary", "Origin"}};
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
  const bool takes_own_pages = network.static_files.has_folder() || !is_service(target.path);
  if (origin && !is_known_origin(*origin, settings) &&
      !(takes_own_pages && host && is_own_origin(*origin, *host, head))) {
    return refuse(network, 403, "this Origin is not allowed (setting allow-origin)");
  }
  const std::string_view workspace = head.header("koine-workspace").value_or("");
  WebRoute found = scrub_utf8(workspace) != workspace ? respond(400, "the Koine-Workspace header is not UTF-8")
                   : is_service(target.path)          ? route_to_service(head, target.path, network)
                                                      : route_to_site(head, target, network);
  found.cors = cors_headers(head, settings);
  return found;
}

}  // namespace koine
