#include "daemon/transport/route_call.h"

#include <algorithm>
#include <array>

#include "daemon/access/route_table.h"
#include "daemon/session/request.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"
#include "daemon/transport/network_context.h"
#include "daemon/transport/post.h"
#include "daemon/transport/script_response.h"
#include "host/api.h"
#include "host/attachments.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"
#include "kobject/record.h"
#include "kobject/text.h"
#include "protocol/envelope.h"
#include "protocol/json_reader.h"
#include "protocol/json_writer.h"

namespace koine {
namespace {

/// How long a request waits for a module's process to be replaced, and how often it looks.
constexpr std::chrono::seconds longest_replacement{5};
constexpr std::chrono::milliseconds replacement_look{5};

struct Exchange {
  RouteRequest request;
  /// Only a reply with a result says that it has been set.
  WebResponse response{};
  std::atomic<bool> has_begun = false;
};

/// What is no UTF-8 is Latin-1, which HTTP once prescribed.
std::string header_text(const std::string& bytes) {
  if (scrub_utf8(bytes) == bytes) return bytes;
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text += static_cast<char>(0xC0U | (byte >> 6U));
    text += static_cast<char>(byte >= 0x80 ? byte & 0xBFU : byte);
  }
  return text;
}

Value describe_request(RouteRequest& request, const RoutePattern& pattern) {
  const Value headers = Value::map();
  for (const auto& [name, first] : request.head.headers) {
    if (headers.as_map().find(name) != nullptr) continue;
    headers.as_map().entries.emplace_back(name, header_text(*request.head.joined(name)));
  }
  const std::size_t weight = request.body.size();
  std::vector<Entry> members{{"method", request.head.method},
                             {"path", request.path},
                             {"params", pattern.params_in(request.segments)},
                             {"query", request.query},
                             {"headers", headers}};
  members.emplace_back("body", Bytes{std::move(request.body)});
  members.emplace_back("caller", request.admission ? describe_caller(*Activity::current()->caller()) : Value());
  return make_record(std::move(members), weight);
}

/// The route is chosen anew, since a reload may have come while the body did.
WebResponse call_route(RouteTable& routes, RouteRequest& request) {
  const auto patience = Clock::now() + longest_replacement;
  RouteTable::Choice choice = routes.choose(request.head.method, request.segments);
  for (Signal pause; choice.route && !choice.is_ready; choice = routes.choose(request.head.method, request.segments)) {
    if (Clock::now() > patience) return plain_response(503, "the route is restarting", {{"Retry-After", "3"}});
    pause.wait(Clock::now() + replacement_look);
  }
  if (!choice.route || !choice.route->is_open_to(request.admission ? &*request.admission : nullptr)) {
    return plain_response(404, "the route has gone");
  }
  RequestActivity::current()->call_for(choice.route->owner->new_activity());
  // Whoever closed it since the choice may not have seen this call, and so would not wait for it.
  if (choice.route->owner->closed()) return call_route(routes, request);
  const std::array arguments{describe_request(request, choice.route->pattern)};
  Value result = choice.route->function->call({.arguments = arguments, .result = Pass::wire, .drops_surplus = true});
  return response_from(wait_for(std::move(result), Pass::wire));
}

WebResponse route_failure(const std::string& pattern, const std::string& cause, unsigned status = 500) {
  log(LogLevel::error, "the route " + pattern + " failed: " + cause);
  return plain_response(status, status == 504 ? "the request timed out" : "the request failed");
}

std::shared_ptr<const Method> method_for(RouteTable& routes, const std::shared_ptr<Exchange>& exchange) {
  const auto handler = [&routes, exchange](Request&) {
    exchange->has_begun = true;
    try {
      exchange->response = call_route(routes, exchange->request);
    } catch (...) {
      if (Activity::current()->stopped()) throw;
      exchange->response = route_failure(exchange->request.pattern, current_error().report());
    }
    return Value();
  };
  MethodSpec spec{.name = "route",
                  .summary = "Answer an HTTP request.",
                  .lane = Lane::script,
                  .params = {{"name", ParamType::string, "The route's pattern, for status and the log.", true}}};
  return std::make_shared<const Method>(
      Method{.spec = std::move(spec), .handler = handler, .permission = {.scoped = ScopedUse::always}});
}

WebResponse response_after(const std::optional<std::string>& reply, Exchange& exchange) {
  if (!reply) return token_has_ended();
  if (reply->empty()) return plain_response(503, "the daemon cannot answer now");
  const Value json = read_json(*reply);
  const Value* error = json.as_map().find("error");
  if (error == nullptr) return std::move(exchange.response);
  const std::string& cause = error->as_map().find("message")->as_string();
  switch (static_cast<Code>(error->as_map().find("code")->as_integer())) {
    case Code::not_allowed:
      return token_has_ended();
    case Code::past_limit:
      if (exchange.has_begun) return route_failure(exchange.request.pattern, cause);
      return plain_response(429, cause, {{"Retry-After", "1"}});
    case Code::cancelled:
      return plain_response(503, "the request was cancelled");
    case Code::store_unavailable:
      return route_failure(exchange.request.pattern, cause, 503);
    case Code::timed_out:
      return route_failure(exchange.request.pattern, cause, 504);
    default:
      return route_failure(exchange.request.pattern, cause);
  }
}

}  // namespace

std::shared_ptr<Connection> run_route(const NetworkContext& network, RouteRequest request,
                                      std::function<void(WebResponse)> done) {
  // With no scope, `koine.caller` would look like the main token's.
  static const TokenScope anonymous = [] {
    TokenScope scope;
    scope.name = "anonymous";
    return scope;
  }();
  Admission admission = request.admission.value_or(Admission{.scope = &anonymous});
  std::string message = begin_request(1, "route");
  write_plain(message, Value::map({{"name", request.pattern}}));
  const auto exchange = std::make_shared<Exchange>(std::move(request));
  admission.replies_only = true;
  admission.only_method = method_for(network.routes, exchange);
  return run_post(network, std::move(admission), message += '}',
                  [exchange, done = std::move(done)](const std::optional<std::string>& reply) {
                    done(response_after(reply, *exchange));
                  });
}

}  // namespace koine
