#include "daemon/transport/network_context.h"

#include "daemon/access/grant.h"
#include "daemon/access/tokens.h"
#include "daemon/session/connection.h"
#include "daemon/session/services.h"
#include "kobject/log.h"
#include "protocol/json_reader.h"
#include "store/store.h"

namespace koine {
namespace {

constexpr std::chrono::milliseconds longest_wait_for_news{500};

struct Greeting {
  Value id{};
  /// Empty unless it is an `auth`.
  std::optional<std::string> token{};
  /// The parameters of a node's.
  std::optional<Value> of_node{};
};

Greeting read_greeting(std::string_view message) {
  Value json;
  try {
    json = read_json(message);
  } catch (const UnreadableMessage&) {
    return {};
  }
  const Envelope envelope = read_envelope(json);
  const auto* call = std::get_if<RpcRequest>(&envelope);
  if (call == nullptr) return {};
  Greeting greeting{.id = call->id.value_or(Value())};
  const bool is_auth = call->method == "auth" && call->params.is(Value::Type::map);
  const Value* token = is_auth ? call->params.as_map().find("token") : nullptr;
  if (token != nullptr && token->is(Value::Type::string)) greeting.token = token->as_string();
  if (call->method == node_greeting) greeting.of_node = call->params;
  return greeting;
}

}  // namespace

NetworkContext::NetworkContext(const IoLoop& loop, Services& services, const Tokens& tokens, RouteTable& routes,
                               Health& health, OpenLinks& open_links)
    : loop(loop),
      services(services),
      routes(routes),
      static_files(services.settings),
      health(health),
      open_links(open_links),
      prober(loop, services),
      tokens_(tokens),
      throttle_(loop) {}

bool NetworkContext::is_full() {
  const std::size_t limit = services.settings.limits.waiting_connections;
  const bool full = std::cmp_greater(seats_.use_count(), limit);
  if (full && !was_full_) {
    log(LogLevel::warn, Error::past_limit("number of waiting connections", limit, "max-waiting-connections").what());
  }
  return was_full_ = full;
}

std::chrono::milliseconds NetworkContext::auth_time() const {
  return std::chrono::milliseconds(services.settings.waits.auth);
}

std::chrono::milliseconds NetworkContext::peer_time() const {
  return std::chrono::milliseconds(services.settings.waits.peer);
}

bool NetworkContext::take_turn(const std::string& source, const std::string& token,
                               const std::function<void()>& resume) {
  const Throttle::Turn turn = throttle_.ask(source, [=, this] {
    if (!awaits_news(source, token, resume)) resume();
  });
  if (turn != Throttle::Turn::refused) return turn == Throttle::Turn::now && !awaits_news(source, token, resume);
  constexpr const char* cause = "too many wrong tokens came from this address, so this one was not checked; try again";
  note_refusal(cause);
  throw Error(Fault::limit, cause);
}

bool NetworkContext::take_turn_to_greet(const std::string& source, std::string_view greeting,
                                        const std::function<void()>& resume) {
  const Greeting read = read_greeting(greeting);
  try {
    return take_turn(source, read.token.value_or(""), resume);
  } catch (const Error& crowded) {
    throw UnreadableMessage(RpcError(crowded), read.id);
  }
}

bool NetworkContext::awaits_news(const std::string& source, std::string_view token,
                                 const std::function<void()>& resume) {
  if (!tokens_.may_be_new(token)) return false;
  // At once, or any number of guesses would get past the throttle meanwhile.
  throttle_.note_wrong(source);
  awaiting_news_.push_back(resume);
  if (!fetches_news_) fetch_news();
  return true;
}

void NetworkContext::fetch_news() {
  fetches_news_ = !awaiting_news_.empty();
  if (!fetches_news_) return;
  services.threads.plain_workers().run([this, waiting = std::exchange(awaiting_news_, {})]() mutable {
    services.store.try_catch_up(longest_wait_for_news);
    loop.post([this, waiting = std::move(waiting)] {
      fetch_news();
      for (const auto& resume : waiting) {
        judges_late_ = true;
        resume();
        judges_late_ = false;
      }
    });
  });
}

std::optional<Admission> NetworkContext::admit(const std::string& source, std::string_view token) {
  const bool has_counted = std::exchange(judges_late_, false);
  auto admission = tokens_.admit(token);
  if (!admission && !has_counted) throttle_.note_wrong(source);
  return admission;
}

std::shared_ptr<Connection> NetworkContext::open(std::shared_ptr<Link> link, Admission admission) const {
  auto connection = std::make_shared<Connection>(services, std::move(link), std::move(admission));
  if (const auto& grant = connection->admission().grant) {
    // Also after a hang-up, which leaves notifications and the requests in named workspaces running.
    grant->on_end(connection, [weak = std::weak_ptr(connection)](const Error& reason) {
      if (const auto alive = weak.lock()) alive->expel(reason);
    });
  }
  return connection;
}

std::shared_ptr<Connection> NetworkContext::connect(const std::string& source, std::string_view greeting,
                                                    std::shared_ptr<Link> link, std::string workspace) {
  const auto [id, token, of_node] = read_greeting(greeting);
  auto admission = token ? admit(source, *token) : std::nullopt;
  if (!admission) {
    const char* const cause = token ? "the token is wrong" : "the first message must be auth, with a token";
    note_refusal(cause);
    throw UnreadableMessage({Code::not_allowed, cause}, id);
  }
  admission->workspace = std::move(workspace);
  try {
    return open(std::move(link), std::move(*admission));
  } catch (const Error& crowded) {
    throw UnreadableMessage(RpcError(crowded), id);
  }
}

std::optional<NodeWelcome> NetworkContext::greet_node(const std::string& source, std::string_view greeting) {
  const Greeting read = welcome_node ? read_greeting(greeting) : Greeting();
  if (!read.of_node) return std::nullopt;
  if (auto welcome = welcome_node(*read.of_node)) return welcome;
  constexpr const char* cause = "the main token, the cluster's name or the protocol between nodes differs";
  throttle_.note_wrong(source);
  note_refusal(cause);
  throw UnreadableMessage({Code::not_allowed, cause}, read.id);
}

void NetworkContext::note_refusal(std::string_view cause) const {
  services.metrics.count_refused_client();
  log(LogLevel::debug, "a client was refused: " + std::string(cause));
}

std::string NetworkContext::refusal(const std::string& cause) const {
  note_refusal(cause);
  return error_reply({}, {Code::not_allowed, cause});
}

std::string NetworkContext::too_late() const {
  return refusal("no auth came within " + std::to_string(auth_time().count()) + " ms (setting auth-ms)");
}

std::string NetworkContext::too_long() const {
  return refusal("the first message must be auth, in this listener's framing and at most " +
                 std::to_string(longest_greeting) + " bytes");
}

}  // namespace koine
