#include "daemon/access/issued_tokens.h"

#include <algorithm>

#include "kobject/log.h"
#include "kobject/text.h"
#include "store/records.h"

namespace koine {
namespace {

using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

constexpr const char* token_records = "token";
constexpr std::size_t longest_user = 1024;
/// About 3,000 years.
constexpr std::int64_t longest_ttl_ms = 100'000'000'000'000;

WallTime wall_time() { return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()); }

Instant as_instant(WallTime time) {
  const std::int64_t ms = time.time_since_epoch().count();
  return {.seconds = ms / 1000, .nanoseconds = static_cast<std::uint32_t>(ms % 1000 * 1'000'000)};
}

TokenScope scope_for(TokenScope role, const std::string& user) {
  role.user = user;
  for (TokenScope::Paths* paths : {&role.read, &role.write, &role.call, &role.subscribe, &role.emit}) {
    for (auto& path : *paths) std::ranges::replace(path, std::string(user_step), user);
  }
  // As a name to subscribe to, that user's would mean every event.
  std::erase(role.subscribe, std::vector<std::string>{"*"});
  return role;
}

}  // namespace

IssuedTokens::IssuedTokens(const std::vector<TokenScope>& roles, Records& records, Timers& timers, ShutOut shut_out)
    : roles_(roles), records_(records), timers_(timers), shut_out_(std::move(shut_out)) {
  const Lock lock(mutex_);
  std::size_t without_role = 0;
  for (const auto& [id, record] : records.list(token_records)) {
    const auto member = [&](std::string_view name, Value::Type type) -> const Value& {
      const Value* found = record.is(Value::Type::map) ? record.as_map().find(name) : nullptr;
      if (found != nullptr && found->is(type)) return *found;
      throw Error(Fault::invalid, "the stored token " + to_text(id) + " has no " + std::string(name));
    };
    Token token{.id = id,
                .digest = {},
                .role = role_named(member("role", Value::Type::string).as_string()),
                .user = member("user", Value::Type::string).as_string(),
                .expires = Time(std::chrono::milliseconds(member("expires_ms", Value::Type::integer).as_integer()))};
    member("digest", Value::Type::bytes).as_bytes().copy(reinterpret_cast<char*>(token.digest.data()), sizeof(Digest));
    if (token.role == nullptr) ++without_role;
    token.role != nullptr&& token.expires > wall_time() ? add(lock, std::move(token))
                                                        : records.erase(token_records, id);
  }
  if (without_role == 0) return;
  log(LogLevel::warn, "revoked " + std::to_string(without_role) + " tokens whose roles are no longer configured");
}

const TokenScope* IssuedTokens::role_named(std::string_view name) const {
  const auto found = std::ranges::find(roles_, name, &TokenScope::name);
  return found == roles_.end() ? nullptr : &*found;
}

Value IssuedTokens::issue(std::string_view role, std::string_view user, std::int64_t ttl_ms) {
  const TokenScope* const scope = role_named(role);
  if (scope == nullptr) {
    throw Error(Fault::not_found, "the configuration has no [[role]] named " + to_text(role.substr(0, 200)));
  }
  if (user.empty() || user.size() > longest_user || has_lone_surrogate(user)) {
    throw Error(Fault::invalid, "the user must be 1 to " + std::to_string(longest_user) + " bytes of UTF-8");
  }
  if (ttl_ms < 1 || ttl_ms > longest_ttl_ms) {
    throw Error(Fault::invalid, "ttl_ms must be from 1 to " + std::to_string(longest_ttl_ms));
  }
  const std::string secret = random_hex(32);
  Token token{.id = random_hex(12),
              .digest = digest_of(secret),
              .role = scope,
              .user = std::string(user),
              .expires = wall_time() + std::chrono::milliseconds(ttl_ms)};
  Value issued = Value::map({{"token", secret}, {"id", token.id}, {"expires", as_instant(token.expires)}});

  const Lock lock(mutex_);
  records_.put(token_records, token.id,
               Value::map({{"digest", Bytes{{token.digest.begin(), token.digest.end()}}},
                           {"role", role},
                           {"user", user},
                           {"expires_ms", token.expires.time_since_epoch().count()}}));
  add(lock, std::move(token));
  return issued;
}

const IssuedTokens::Token* IssuedTokens::any_of(const Lock&, std::string_view user, const TokenScope* role) const {
  const auto own = by_user_.find(user);
  if (own == by_user_.end()) return nullptr;
  const auto found = std::ranges::find_if(own->second, [&](const auto& entry) { return entry.second->role == role; });
  return found == own->second.end() ? nullptr : found->second;
}

void IssuedTokens::add(const Lock& lock, Token added) {
  const std::string id = added.id;
  Token& token = by_id_.emplace(id, std::move(added)).first->second;
  const Token* const like = any_of(lock, token.user, token.role);
  token.rate = like != nullptr ? like->rate : RateLimit::of(*token.role);
  by_user_[token.user].emplace(token.id, &token);
  by_digest_.emplace(token.digest, &token);
  await_expiry(lock, token);
}

/// Timers keep another clock than the calendar's, so a long wait goes in stretches.
void IssuedTokens::await_expiry(const Lock&, Token& token) {
  const auto left = std::min<std::chrono::milliseconds>(token.expires - wall_time(), std::chrono::hours(1));
  token.expiry = timers_.after(left, [this, id = token.id] { expire(id); });
}

void IssuedTokens::expire(const std::string& id) {
  Lock lock(mutex_);
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return;
  if (found->second.expires > wall_time()) return await_expiry(lock, found->second);
  end(std::move(lock), {&found->second}, "the token has expired");
}

std::size_t IssuedTokens::revoke(std::string_view id) {
  Lock lock(mutex_);
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return 0;
  end(std::move(lock), {&found->second}, "the token was revoked");
  return 1;
}

std::size_t IssuedTokens::revoke_all_of(std::string_view user) {
  Lock lock(mutex_);
  std::vector<Token*> own;
  if (const auto found = by_user_.find(user); found != by_user_.end()) {
    for (const auto& [id, token] : found->second) own.push_back(token);
  }
  end(std::move(lock), own, "the token was revoked");
  return own.size();
}

void IssuedTokens::end(Lock lock, const std::vector<Token*>& ended, const std::string& cause) {
  std::vector<std::shared_ptr<Grant>> in_use;
  std::vector<std::pair<std::string, std::string>> shut_out;
  for (const Token* token : ended) {
    if (auto grant = token->grant.lock()) in_use.push_back(std::move(grant));
    records_.erase(token_records, token->id);
    timers_.cancel(token->expiry);
    by_digest_.erase(token->digest);
    const auto own = by_user_.find(token->user);
    own->second.erase(token->id);
    if (own->second.empty()) by_user_.erase(own);
    if (any_of(lock, token->user, token->role) == nullptr) shut_out.emplace_back(token->role->name, token->user);
    by_id_.erase(by_id_.find(token->id));
  }
  lock.unlock();
  for (const auto& grant : in_use) grant->end(Error(Fault::cancelled, cause));
  for (const auto& [role, user] : shut_out) shut_out_(role, user);
}

Value IssuedTokens::list(std::optional<std::string_view> user) const {
  std::vector<Value> rows;
  const Lock lock(mutex_);
  const auto [first, last] = user ? by_user_.equal_range(*user) : std::pair(by_user_.begin(), by_user_.end());
  for (const auto& [name, own] : std::ranges::subrange(first, last)) {
    for (const auto& [id, token] : own) {
      rows.push_back(Value::map(
          {{"id", id}, {"role", token->role->name}, {"user", name}, {"expires", as_instant(token->expires)}}));
    }
  }
  return Value::list(std::move(rows));
}

std::optional<Admission> IssuedTokens::admit(const Digest& shown) {
  const Lock lock(mutex_);
  const auto found = by_digest_.find(shown);
  if (found == by_digest_.end() || found->second->expires <= wall_time()) return {};
  Token& token = *found->second;
  auto grant = token.grant.lock();
  if (!grant) token.grant = grant = std::make_shared<Grant>(scope_for(*token.role, token.user), token.rate);
  return grant->admission();
}

}  // namespace koine
