#include "daemon/transport/web_routes.h"

#include <arpa/inet.h>

#include <algorithm>

#include "daemon/access/tokens.h"
#include "daemon/process/health.h"
#include "daemon/session/services.h"
#include "daemon/transport/gate.h"
#include "kobject/text.h"

namespace koine {
namespace {

WebRoute respond(unsigned status, const std::string& text, WebHeaders headers = {}) {
  return {.response = {.status = status, .body = text.empty() ? "" : text + '\n', .headers = std::move(headers)}};
}

WebRoute refuse(const Gate& gate, unsigned status, const std::string& cause, WebHeaders headers = {}) {
  gate.note_refusal(cause);
  return respond(status, cause, std::move(headers));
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

std::optional<Admission> admit_bearer(std::string_view authorization, const Tokens& tokens) {
  constexpr std::string_view scheme = "bearer ";
  const auto token = authorization.find_first_not_of(' ', scheme.size());
  if (token == std::string_view::npos || lower_case(authorization.substr(0, scheme.size())) != scheme) return {};
  return tokens.admit(authorization.substr(token));
}

WebRoute route_by_target(const WebHead& head, const Gate& gate) {
  const std::string_view path = std::string_view(head.target).substr(0, head.target.find('?'));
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
    const std::string complaint = gate.health.complaint();
    return complaint.empty() ? respond(200, "ok") : respond(503, complaint);
  }

  const auto authorization = head.header("authorization");
  const bool upgrades = path == "/rpc" && head.asks_for_websocket;
  // Nor can a browser give a WebSocket a header.
  if (upgrades && !authorization) return {.kind = WebRoute::Kind::websocket};
  auto admission = admit_bearer(authorization.value_or(""), gate.tokens);
  if (!admission) {
    return refuse(gate, 401, authorization ? "the token is wrong" : "send the token as Authorization: Bearer",
                  {{"WWW-Authenticate", "Bearer"}});
  }
  if (path == "/metrics") {
    if (admission->scope != nullptr) return refuse(gate, 403, "a scoped token may not read metrics");
    return {.response = {.body = gate.services.metrics.report(gate.services),
                         .content_type = "text/plain; version=0.0.4; charset=utf-8"},
            .admission = admission};
  }
  if (!upgrades && head.method != "POST") return respond(405, "POST here, or open a WebSocket", {{"Allow", "POST"}});
  admission->workspace = head.header("koine-workspace").value_or("");
  admission->replies_only = !upgrades;
  return {.kind = upgrades ? WebRoute::Kind::websocket : WebRoute::Kind::post, .admission = std::move(admission)};
}

}  // namespace

std::optional<std::string_view> WebHead::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &WebHeaders::value_type::first);
  return found == headers.end() ? std::nullopt : std::optional<std::string_view>(found->second);
}

WebRoute route(const WebHead& head, const Gate& gate, std::string_view own_host) {
  // A proxy in front might go by the other one.
  for (const std::string name : {"host", "origin", "authorization", "koine-workspace"}) {
    if (std::ranges::count(head.headers, name, &WebHeaders::value_type::first) > 1) {
      return respond(400, "the header " + name + " is given twice");
    }
  }
  const NetworkSettings& settings = gate.services.settings.network;
  const auto host = head.header("host");
  if (!host && !head.is_http_1_0) return respond(400, "the Host header is missing");
  if (host && !is_known_host(*host, settings, own_host)) {
    return refuse(gate, 403, "this Host is not allowed (setting allow-host)");
  }
  const auto origin = head.header("origin");
  if (origin && std::ranges::count(settings.origins, lower_case(*origin)) == 0) {
    return refuse(gate, 403, "this Origin is not allowed (setting allow-origin)");
  }
  const std::string_view workspace = head.header("koine-workspace").value_or("");
  WebRoute found = scrub_utf8(workspace) == workspace ? route_by_target(head, gate)
                                                      : respond(400, "the Koine-Workspace header is not UTF-8");
  if (origin) {
    found.response.headers.emplace_back("Access-Control-Allow-Origin", *origin);
    found.response.headers.emplace_back("Vary", "Origin");
  }
  return found;
}

}  // namespace koine
