#include "daemon/access/issued_tokens.h"

#include <algorithm>

#include "kobject/log.h"
#include "kobject/text.h"
#include "store/records.h"

namespace koine {
namespace {

using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

constexpr std::size_t longest_user = 1024;
/// About 3,000 years.
constexpr std::int64_t longest_ttl_ms = 100'000'000'000'000;
constexpr std::size_t secret_bytes = 32;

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

const Value& stored_member(const std::string& id, const Value& record, std::string_view name, Value::Type type) {
  const Value* found = record.is(Value::Type::map) ? record.as_map().find(name) : nullptr;
  if (found != nullptr && found->is(type)) return *found;
  throw Error(Fault::invalid, "the stored token " + to_text(id) + " has no " + std::string(name));
}

}  // namespace

IssuedTokens::IssuedTokens(const std::vector<TokenScope>& roles, Records& records, Timers& timers, ShutOut shut_out)
    : roles_(roles), records_(records), timers_(timers), shut_out_(std::move(shut_out)) {
  records.follow(token_records, [this](const std::string& id, const Value* record) {
    record != nullptr ? add(id, *record) : end(id);
  });
  // Another node may have the role.
  if (records.is_shared()) return;
  std::size_t without_role = 0;
  for (const auto& [id, record] : records.list(token_records)) {
    if (role_named(record.as_map().find("role")->as_string()) == nullptr && records.erase(token_records, id))
      ++without_role;
  }
  if (without_role == 0) return;
  log(LogLevel::warn, "revoked " + std::to_string(without_role) + " tokens whose roles are no longer configured");
}

void IssuedTokens::check_record(const std::string& id, const Value& record) {
  stored_member(id, record, "role", Value::Type::string);
  stored_member(id, record, "user", Value::Type::string);
  stored_member(id, record, "expires_ms", Value::Type::integer);
  stored_member(id, record, "digest", Value::Type::bytes);
}

const TokenScope* IssuedTokens::role_named(std::string_view name) const {
  const auto found = std::ranges::find(roles_, name, &TokenScope::name);
  return found == roles_.end() ? nullptr : &*found;
}

Value IssuedTokens::issue(std::string_view role, std::string_view user, std::int64_t ttl_ms) {
  if (role_named(role) == nullptr) {
    throw Error(Fault::not_found, "the configuration has no [[role]] named " + to_text(role.substr(0, 200)));
  }
  if (user.empty() || user.size() > longest_user || has_lone_surrogate(user)) {
    throw Error(Fault::invalid, "the user must be 1 to " + std::to_string(longest_user) + " bytes of UTF-8");
  }
  if (ttl_ms < 1 || ttl_ms > longest_ttl_ms) {
    throw Error(Fault::invalid, "ttl_ms must be from 1 to " + std::to_string(longest_ttl_ms));
  }
  const std::string secret = random_hex(secret_bytes);
  const std::string id = random_hex(12);
  const Digest digest = digest_of(secret);
  const WallTime expires = wall_time() + std::chrono::milliseconds(ttl_ms);
  records_.put(token_records, id,
               Value::map({{"digest", Bytes{{digest.begin(), digest.end()}}},
                           {"role", role},
                           {"user", user},
                           {"expires_ms", expires.time_since_epoch().count()}}));
  return Value::map({{"token", secret}, {"id", id}, {"expires", as_instant(expires)}});
}

const IssuedTokens::Token* IssuedTokens::any_of(const Lock&, std::string_view user, const TokenScope* role) const {
  const auto own = by_user_.find(user);
  if (own == by_user_.end()) return nullptr;
  const auto found = std::ranges::find_if(own->second, [&](const auto& entry) { return entry.second->role == role; });
  return found == own->second.end() ? nullptr : found->second;
}

void IssuedTokens::add(const std::string& id, const Value& record) {
  check_record(id, record);
  const Map& members = record.as_map();
  Token added{.id = id,
              .digest = {},
              .role = role_named(members.find("role")->as_string()),
              .user = members.find("user")->as_string(),
              .expires = Time(std::chrono::milliseconds(members.find("expires_ms")->as_integer()))};
  members.find("digest")->as_bytes().copy(reinterpret_cast<char*>(added.digest.data()), sizeof(Digest));
  const Lock lock(mutex_);
  if (added.role == nullptr || by_id_.contains(id)) return;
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
  lock.unlock();
  records_.forget(token_records, id);
}

std::size_t IssuedTokens::revoke(std::string_view id) { return records_.erase(token_records, std::string(id)) ? 1 : 0; }

std::size_t IssuedTokens::revoke_all_of(std::string_view user) {
  try {
    records_.catch_up();
  } catch (const Error& error) {
    ErrorDetail detail = error.detail();
    detail.message = "no token was revoked: " + detail.message;
    throw Error(std::move(detail));
  }
  std::vector<std::string> own;
  if (records_.is_shared()) {
    // The records also have those of roles that only other nodes know.
    for (const auto& [id, record] : records_.list(token_records)) {
      if (*record.as_map().find("user") == user) own.push_back(id);
    }
  } else if (const Lock lock(mutex_); by_user_.contains(user)) {
    for (const auto& [id, token] : by_user_.find(user)->second) own.emplace_back(id);
  }
  return std::ranges::count_if(own, [this](const std::string& id) { return revoke(id) != 0; });
}

void IssuedTokens::end(const std::string& id) {
  Lock lock(mutex_);
  const auto ended = by_id_.extract(id);
  if (!ended) return;
  const Token& token = ended.mapped();
  timers_.cancel(token.expiry);
  by_digest_.erase(token.digest);
  const auto own = by_user_.find(token.user);
  own->second.erase(token.id);
  if (own->second.empty()) by_user_.erase(own);
  const bool was_last = any_of(lock, token.user, token.role) == nullptr;
  lock.unlock();
  if (const auto grant = token.grant.lock()) {
    grant->end(
        Error(Fault::cancelled, token.expires <= wall_time() ? "the token has expired" : "the token was revoked"));
  }
  if (was_last) shut_out_(token.role->name, token.user);
}

Value IssuedTokens::list(std::optional<std::string_view> user) const {
  std::vector<Value> rows;
  const Lock lock(mutex_);
  const auto [first, last] = user ? by_user_.equal_range(*user) : std::pair(by_user_.begin(), by_user_.end());
  for (const auto& [name, own] : std::ranges::subrange(first, last)) {
    for (const auto& [id, token] : own) {
      if (token->expires <= wall_time()) continue;
      rows.push_back(Value::map(
          {{"id", id}, {"role", token->role->name}, {"user", name}, {"expires", as_instant(token->expires)}}));
    }
  }
  return Value::list(std::move(rows));
}

bool IssuedTokens::may_come_from_others(std::string_view token) const {
  return records_.is_shared() && !roles_.empty() && token.size() == 2 * secret_bytes;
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
