#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace koine {

class Connection;
class Health;
class IoLoop;
class Link;
class Tokens;
struct Services;

/// Where network clients wait until they have shown a token. On the loop's thread, and never destroyed.
class Gate {
 public:
  /// Counts against `max-waiting-connections` while it is held, and may be dropped on any thread.
  using Seat = std::shared_ptr<const void>;

  Gate(const IoLoop& loop, Services& services, const Tokens& tokens, Health& health)
      : loop(loop), services(services), tokens(tokens), health(health) {}

  [[nodiscard]] Seat seat() const { return seats_; }
  /// If so, it says so in the log, once.
  bool is_full();
  [[nodiscard]] std::chrono::milliseconds auth_time() const;
  [[nodiscard]] std::chrono::milliseconds peer_time() const;

  /// A connection for a client whose first message is `auth` with a token that fits; it is then to receive that
  /// message. Throws UnreadableMessage, which is the reply, for any other, and where there are too many connections.
  [[nodiscard]] std::shared_ptr<Connection> connect(std::string_view greeting, std::shared_ptr<Link> link,
                                                    std::string workspace = {}) const;
  /// Counts and logs a refusal. `cause` must hold nothing that the client sent.
  void note_refusal(std::string_view cause) const;

  /// Replies for a client that has not shown its token in time, or has sent too much before it.
  [[nodiscard]] std::string too_late() const;
  [[nodiscard]] std::string too_long() const;

  const IoLoop& loop;
  Services& services;
  const Tokens& tokens;
  Health& health;

 private:
  [[nodiscard]] std::string refusal(const std::string& cause) const;

  const Seat seats_ = std::make_shared<char>();
  bool was_full_ = false;
};

}  // namespace koine
