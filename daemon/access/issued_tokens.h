#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/access/grant.h"
#include "daemon/access/secrets.h"
#include "host/threads/timers.h"

namespace koine {

class Records;

/// The kind of their records.
inline constexpr const char* token_records = "token";

/// The tokens that were issued to users, from then until they expire or are revoked. It keeps only their digests.
/// Thread-safe, and never destroyed.
class IssuedTokens {
 public:
  /// Hears that a user's last token of a role has ended. It must not wait.
  using ShutOut = std::function<void(const std::string& role, const std::string& user)>;

  /// Takes up those in `records` that are still good, and follows them from then on.
  IssuedTokens(const std::vector<TokenScope>& roles, Records& records, Timers& timers, ShutOut shut_out);

  /// Throws unless it is the record of a token.
  static void check_record(const std::string& id, const Value& record);

  /// Gives {token, id, expires}. In a cluster this and the next two wait for Valkey.
  Value issue(std::string_view role, std::string_view user, std::int64_t ttl_ms);
  /// Both give how many they ended.
  std::size_t revoke(std::string_view id);
  std::size_t revoke_all_of(std::string_view user);
  /// Rows of {id, role, user, expires}, by user.
  [[nodiscard]] Value list(std::optional<std::string_view> user) const;

  /// Whether it is such as another node could have issued, with this one yet to hear of it.
  [[nodiscard]] bool may_come_from_others(std::string_view token) const;
  [[nodiscard]] std::optional<Admission> admit(const Digest& shown);

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Time = std::chrono::sys_time<std::chrono::milliseconds>;

  struct Token {
    std::string id;
    Digest digest;
    const TokenScope* role;
    std::string user;
    Time expires;
    /// One for all tokens of that role and user, so that signing in again gains nothing.
    std::shared_ptr<RateLimit> rate{};
    /// It lives while a connection uses the token.
    std::weak_ptr<Grant> grant{};
    Timers::Ticket expiry{};
  };

  [[nodiscard]] const TokenScope* role_named(std::string_view name) const;
  /// Null where the user has none in that role.
  [[nodiscard]] const Token* any_of(const Lock& lock, std::string_view user, const TokenScope* role) const;
  void add(const std::string& id, const Value& record);
  void await_expiry(const Lock& lock, Token& token);
  void expire(const std::string& id);
  void end(const std::string& id);

  const std::vector<TokenScope>& roles_;
  Records& records_;
  Timers& timers_;
  const ShutOut shut_out_;

  mutable std::mutex mutex_;
  std::map<std::string, Token, std::less<>> by_id_;
  std::map<Digest, Token*> by_digest_;
  /// By user, and then by id.
  std::map<std::string, std::map<std::string_view, Token*>, std::less<>> by_user_;
};

}  // namespace koine
