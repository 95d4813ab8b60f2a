#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/access/admission.h"
#include "daemon/transport/open_links.h"
#include "daemon/transport/prober.h"
#include "daemon/transport/static_files.h"
#include "daemon/transport/throttle.h"

namespace koine {

class Connection;
class Health;
class Link;
class RouteTable;
class Tokens;
class Value;
class Wire;
struct Services;

/// The method in the first message of another node of the cluster.
inline constexpr std::string_view node_greeting = "node.link";

/// What becomes of a socket on which a node has shown the main token.
struct NodeWelcome {
  std::string reply;
  /// Takes the socket over, once that is sent.
  std::function<void(std::shared_ptr<Wire>)> serve;
};

/// Where network clients wait until they have shown a token. On the loop's thread, and never destroyed.
class NetworkContext {
 public:
  /// Counts against `max-waiting-connections` while it is held, and may be dropped on any thread.
  using Seat = std::shared_ptr<const void>;

  NetworkContext(const IoLoop& loop, Services& services, const Tokens& tokens, RouteTable& routes, Health& health,
                 OpenLinks& open_links);

  [[nodiscard]] Seat seat() const { return seats_; }
  /// If so, it says so in the log, once.
  bool is_full();
  [[nodiscard]] std::chrono::milliseconds auth_time() const;
  [[nodiscard]] std::chrono::milliseconds peer_time() const;

  /// Whether a token from `source` may be judged now. If not, `resume` runs when it may: after the source's wrong
  /// ones, and for an unknown one after a look at the cluster's log. Throws Error where too many wait already.
  [[nodiscard]] bool take_turn(const std::string& source, const std::string& token,
                               const std::function<void()>& resume);
  /// The same for a first message. It throws UnreadableMessage, which is the reply.
  [[nodiscard]] bool take_turn_to_greet(const std::string& source, std::string_view greeting,
                                        const std::function<void()>& resume);
  /// Judges a token, in its turn.
  [[nodiscard]] std::optional<Admission> admit(const std::string& source, std::string_view token);

  /// A connection that ends with its token. Throws where there are too many.
  [[nodiscard]] std::shared_ptr<Connection> open(std::shared_ptr<Link> link, Admission admission) const;
  /// In its turn, a connection for a client whose first message is `auth` with a token that fits; it is then to receive
  /// that message. Throws UnreadableMessage, which is the reply, for any other, and where there are too many
  /// connections.
  [[nodiscard]] std::shared_ptr<Connection> connect(const std::string& source, std::string_view greeting,
                                                    std::shared_ptr<Link> link, std::string workspace = {});
  /// In its turn. Empty unless the message is a node's greeting. Throws UnreadableMessage where that is refused.
  [[nodiscard]] std::optional<NodeWelcome> greet_node(const std::string& source, std::string_view greeting);
  /// Counts and logs a refusal. `cause` must hold nothing that the client sent.
  void note_refusal(std::string_view cause) const;

  /// Replies for a client that has not shown its token in time, or has sent too much before it.
  [[nodiscard]] std::string too_late() const;
  [[nodiscard]] std::string too_long() const;

  const IoLoop& loop;
  Services& services;
  RouteTable& routes;
  const StaticFiles static_files;
  Health& health;
  OpenLinks& open_links;
  Prober prober;
  /// Set in a cluster. It gets a greeting's parameters, and gives nothing for a wrong one.
  std::function<std::optional<NodeWelcome>(const Value& params)> welcome_node;

 private:
  [[nodiscard]] std::string refusal(const std::string& cause) const;
  /// Whether the token may be so new that `resume` is left for later.
  bool awaits_news(const std::string& source, std::string_view token, const std::function<void()>& resume);
  void fetch_news();

  const Tokens& tokens_;
  Throttle throttle_;
  const Seat seats_ = std::make_shared<char>();
  bool was_full_ = false;
  /// They came after the running fetch began, which may thus miss their tokens.
  std::vector<std::function<void()>> awaiting_news_;
  bool fetches_news_ = false;
  /// Set while a token is judged that has already counted as wrong.
  bool judges_late_ = false;
};

}  // namespace koine
