#pragma once

// The Lua with which nodes agree in Valkey. KEYS[1] is `{CLUSTER}:nodes` and KEYS[2] is `{CLUSTER}:workspaces`.
//
//   nodes                      hash: instance -> its record, in JSON
//   nodes:names                hash: name -> instance
//   nodes:until                sorted set: when each instance counts as dead, by Valkey's clock
//   nodes:claims               hash: instance -> the number of its latest lease
//   nodes:unsettled            set: the instances that may hold leases which Valkey has lost
//   nodes:meta                 hash: epoch, version, clock and numbers
//   workspaces                 hash: name -> lease, which is INSTANCE-NUMBER and lasts as long as that instance
//   workspaces:taken:INSTANCE  set: "LEASE NAME" for each of its leases that another node has ended
//   workspaces:seats:OWNER     set: INSTANCE-NUMBER for each sandbox of a token

#include <string_view>

namespace koine::cluster::scripts {

inline constexpr std::string_view beat = R"lua(
local nodes = KEYS[1]
local names, deadlines, claims = nodes .. ':names', nodes .. ':until', nodes .. ':claims'
local unsettled, meta = nodes .. ':unsettled', nodes .. ':meta'
local me, record, lease, epoch, version, replaces = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4], ARGV[5], ARGV[6]
local claimed, number, has_settled, first_remembered = tonumber(ARGV[7]), tonumber(ARGV[8]), ARGV[9] == '1', 10
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local stamp = me .. time[1] .. time[2]

local function keep(instance, text)
  redis.call('HSET', nodes, instance, text)
  redis.call('HSET', names, cjson.decode(text).name, instance)
  redis.call('ZADD', deadlines, now + lease, instance)
  redis.call('HSET', meta, 'version', stamp)
end
local function drop(instance)
  local text = redis.call('HGET', nodes, instance)
  if text then redis.call('HDEL', names, cjson.decode(text).name) end
  redis.call('HDEL', nodes, instance)
  redis.call('HDEL', claims, instance)
  redis.call('ZREM', deadlines, instance)
  redis.call('SREM', unsettled, instance)
  redis.call('HSET', meta, 'version', stamp)
end

if record == '' then return drop(me) end
if has_settled then redis.call('SREM', unsettled, me) end

-- A Valkey that has come back empty learns of the members from each that remembers them.
redis.call('HSETNX', meta, 'epoch', stamp)
if epoch ~= '' and epoch ~= redis.call('HGET', meta, 'epoch') then
  if #ARGV < first_remembered then return {'forgotten'} end
  for index = first_remembered, #ARGV do
    local member = cjson.decode(ARGV[index])
    if redis.call('HEXISTS', names, member.name) == 0 then
      keep(member.instance, ARGV[index])
      redis.call('SADD', unsettled, member.instance)
    end
  end
end

-- Where no node was heard for long, it is Valkey that was away.
if math.abs(now - tonumber(redis.call('HGET', meta, 'clock') or now)) > lease / 2 then
  for _, instance in ipairs(redis.call('HKEYS', nodes)) do
    redis.call('ZADD', deadlines, now + lease, instance)
    redis.call('SADD', unsettled, instance)
  end
end
redis.call('HSET', meta, 'clock', now)
redis.call('ZADD', deadlines, 'XX', now + lease, me)
for _, instance in ipairs(redis.call('ZRANGEBYSCORE', deadlines, '-inf', now)) do drop(instance) end

local holder = redis.call('HGET', names, cjson.decode(record).name)
if holder and holder ~= me then
  if holder ~= replaces then return {'taken', redis.call('HGET', nodes, holder)} end
  drop(holder)
end
if redis.call('HGET', nodes, me) ~= record then keep(me, record) end
if tonumber(redis.call('HGET', claims, me) or 0) < claimed then
  redis.call('HSET', claims, me, claimed)
  redis.call('SADD', unsettled, me)
end
if number == 0 then number = redis.call('HINCRBY', meta, 'numbers', 1) end
if tonumber(redis.call('HGET', meta, 'numbers') or 0) < number then redis.call('HSET', meta, 'numbers', number) end

local latest = redis.call('HGET', meta, 'version')
return {'member', redis.call('HGET', meta, 'epoch'), latest, number, redis.call('SISMEMBER', unsettled, me),
        redis.call('SRANDMEMBER', KEYS[2] .. ':taken:' .. me, 1000),
        latest ~= version and redis.call('HVALS', nodes) or {}}
)lua";

/// Gives {lease, its node's record or ''}, {''} where the name is free, or {} where that is not known yet.
inline constexpr std::string_view find_lease = R"lua(
local me, name, stale, wanted = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local lease = redis.call('HGET', KEYS[2], name)
if lease and lease ~= stale then return {lease, redis.call('HGET', KEYS[1], lease:sub(1, #me)) or ''} end
if lease then
  local taken = KEYS[2] .. ':taken:' .. lease:sub(1, #me)
  redis.call('SADD', taken, lease .. ' ' .. name)
  redis.call('EXPIRE', taken, 30 * 86400)
  redis.call('HDEL', KEYS[2], name)
elseif redis.call('EXISTS', KEYS[1] .. ':unsettled') == 1 then
  return {}
end
local record = redis.call('HGET', KEYS[1], me)
if not record then return {} end
if wanted == '' then return {''} end
redis.call('HSET', KEYS[2], name, wanted)
redis.call('HSET', KEYS[1] .. ':claims', me, wanted:sub(#me + 2))
return {wanted, record}
)lua";

inline constexpr std::string_view release_lease = R"lua(
local me, name, lease = ARGV[1], ARGV[2], ARGV[3]
if redis.call('HGET', KEYS[2], name) == lease then redis.call('HDEL', KEYS[2], name) end
return redis.call('SREM', KEYS[2] .. ':taken:' .. me, lease .. ' ' .. name)
)lua";

/// Takes names and leases in turn. Gives those that are another's, as in `taken`.
inline constexpr std::string_view restore_leases = R"lua(
local lost = {}
for index = 2, #ARGV, 2 do
  local name, lease = ARGV[index], ARGV[index + 1]
  local entry = lease .. ' ' .. name
  if redis.call('SISMEMBER', KEYS[2] .. ':taken:' .. ARGV[1], entry) == 0 then
    redis.call('HSETNX', KEYS[2], name, lease)
  end
  if redis.call('HGET', KEYS[2], name) ~= lease then lost[#lost + 1] = entry end
end
return lost
)lua";

inline constexpr std::string_view take_seat = R"lua(
local seats = KEYS[2] .. ':seats:' .. ARGV[2]
for _, seat in ipairs(redis.call('SMEMBERS', seats)) do
  if redis.call('HEXISTS', KEYS[1], seat:sub(1, #ARGV[1])) == 0 then redis.call('SREM', seats, seat) end
end
if redis.call('SCARD', seats) >= tonumber(ARGV[4]) then return 0 end
return redis.call('SADD', seats, ARGV[3])
)lua";

inline constexpr std::string_view leave_seat = R"lua(
return redis.call('SREM', KEYS[2] .. ':seats:' .. ARGV[2], ARGV[3])
)lua";

}  // namespace koine::cluster::scripts
