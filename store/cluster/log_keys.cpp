#include "store/cluster/log_keys.h"

#include <boost/hash2/sha1.hpp>
#include <charconv>
#include <random>

#include "store/encoding.h"

namespace koine {
namespace {

using std::to_string;

constexpr std::string_view log_format = "1";
constexpr std::size_t part_bytes = std::size_t{1} << 20U;
constexpr const char* settling_ms = "1000";
constexpr std::chrono::seconds usual_patience{3};

// A script that raises must not have written, since its caller takes a refusal to mean that nothing has happened.

constexpr const char* append_script = R"(
local origin, seen, seen_stamp, writer, run, sequence, stamp, data = unpack(ARGV)
local head = redis.call('HMGET', KEYS[1], 'origin', 'number', 'stamp', 'growth', writer)
if head[1] ~= origin or tonumber(head[2]) < tonumber(seen) or (head[2] == seen and head[3] ~= seen_stamp) then
  return redis.error_reply('BEHIND it lacks writes that this node has applied')
end
local last_run, last_sequence = string.match(head[5] or '', '(%d+) (%d+)')
if last_run == run and tonumber(last_sequence) >= tonumber(sequence) then
  return redis.error_reply('LATE a later write of this node has overtaken this one')
end
local number = string.format('%d', head[2] + 1)
redis.call('XADD', KEYS[2], number .. '-0', 'before', head[3], 'stamp', stamp, 'data', data)
redis.call('HSET', KEYS[1], 'number', number, 'stamp', stamp, 'growth', head[4] + #data + 64, writer, run .. ' ' .. sequence)
return 1)";

constexpr const char* inspect_script = R"(
local head = redis.call('HMGET', KEYS[1], 'origin', 'number', 'stamp', 'snapshot_bytes', 'format', 'server')
if head[5] ~= ARGV[1] then return {head[5] or ''} end
local info = redis.pcall('INFO', 'server')
local server = type(info) == 'string' and string.match(info, 'run_id:(%x+)')
if server and server ~= head[6] then
  if head[6] then redis.pcall('SET', KEYS[2], 1, 'PX', ARGV[2]) end
  redis.pcall('HSET', KEYS[1], 'server', server)
end
return {head[1], head[2], head[3], head[4], redis.call('PTTL', KEYS[2])})";

constexpr const char* part_script = R"(
redis.call('RPUSH', KEYS[1], ARGV[1])
return redis.call('EXPIRE', KEYS[1], 60))";

constexpr const char* seed_script = R"(
local parts, expected, format, origin, number, stamp, bytes, settling = unpack(ARGV)
if redis.call('LLEN', KEYS[4]) ~= tonumber(parts) or (redis.call('HGET', KEYS[1], 'stamp') or '') ~= expected then
  redis.call('DEL', KEYS[4])
  return 0
end
redis.call('HSET', KEYS[1], 'format', format, 'origin', origin, 'number', number, 'stamp', stamp, 'growth', 0,
           'snapshot', number, 'snapshot_bytes', bytes)
redis.call('RENAME', KEYS[4], KEYS[3])
redis.call('PERSIST', KEYS[3])
redis.call('DEL', KEYS[2])
if number ~= '0' then redis.call('SET', KEYS[5], 1, 'PX', settling) end
return 1)";

constexpr const char* claim_snapshot_script = R"(
local head = redis.call('HMGET', KEYS[1], 'growth', 'snapshot_bytes')
if not head[1] or tonumber(head[1]) < math.max(tonumber(ARGV[1]), tonumber(head[2])) then return 0 end
return redis.call('SET', KEYS[2], 1, 'NX', 'EX', 30) and 1 or 0)";

constexpr const char* publish_script = R"(
local parts, number, stamp, bytes, first_kept = unpack(ARGV)
local entry = redis.call('XRANGE', KEYS[2], number, number)[1]
if redis.call('LLEN', KEYS[4]) ~= tonumber(parts) or not entry or entry[2][4] ~= stamp
    or tonumber(redis.call('HGET', KEYS[1], 'snapshot')) >= tonumber(number) then
  redis.call('DEL', KEYS[4], KEYS[5])
  return 0
end
redis.call('RENAME', KEYS[4], KEYS[3])
redis.call('PERSIST', KEYS[3])
redis.call('HSET', KEYS[1], 'growth', 0, 'snapshot', number, 'snapshot_bytes', bytes)
redis.call('XTRIM', KEYS[2], 'MINID', first_kept)
redis.call('DEL', KEYS[5])
return 1)";

constexpr const char* claim_job_script = R"(
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1)";

constexpr const char* release_job_script = R"(
return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0)";

std::string name_of_script(std::string_view script) {
  boost::hash2::sha1_160 hash;
  hash.update(script.data(), script.size());
  return boost::hash2::to_string(hash.result());
}

/// Of an entry's id, the part before its dash. What is missing reads as 0.
std::uint64_t number_in(const ValkeyReply& reply) {
  std::uint64_t number = 0;
  std::from_chars(reply.text.data(), reply.text.data() + reply.text.size(), number);
  return number;
}

Clock::time_point patience_for(std::size_t bytes) { return Clock::now() + usual_patience * (1 + (bytes / part_bytes)); }

}  // namespace

Stamp random_stamp() {
  thread_local std::mt19937_64 generator = [] {
    std::random_device entropy;
    std::seed_seq seed{entropy(), entropy(), entropy(), entropy()};
    return std::mt19937_64(seed);
  }();
  return generator();
}

LogKeys::LogKeys(Valkey& valkey, const std::string& cluster, const std::string& node)
    : valkey_(valkey),
      prefix_("{" + cluster + "}:"),
      writer_("writer:" + node),
      append_name_(name_of_script(append_script)) {}

std::optional<LogHead> LogKeys::inspect() {
  const ValkeyReply reply = valkey_.run(
      {"EVAL", inspect_script, "2", head_, settling_, std::string(log_format), settling_ms}, patience_for(0));
  if (reply.items.size() > 1) {
    return LogHead{.position = position_in(reply),
                   .snapshot_bytes = number_in(reply.items.at(3)),
                   .settling = std::chrono::milliseconds(std::max<std::int64_t>(reply.items.at(4).integer, 0))};
  }
  const std::string& format = reply.items.at(0).text;
  if (format.empty()) return std::nullopt;
  throw Error(Fault::invalid,
              "the cluster's data in Valkey is of format " + to_text(format) + ", which needs a newer koined");
}

LogPosition LogKeys::position_in(const ValkeyReply& reply) {
  return {.origin = number_in(reply.items.at(0)),
          .number = number_in(reply.items.at(1)),
          .stamp = number_in(reply.items.at(2))};
}

Valkey::Command LogKeys::append(const LogPosition& seen, std::uint64_t sequence, Stamp stamp, std::string data,
                                bool sends_script) const {
  Valkey::Command command{sends_script ? "EVAL" : "EVALSHA",
                          sends_script ? append_script : append_name_,
                          "2",
                          head_,
                          log_,
                          to_string(seen.origin),
                          to_string(seen.number),
                          to_string(seen.stamp),
                          writer_,
                          run_,
                          to_string(sequence),
                          to_string(stamp)};
  command.push_back(std::move(data));
  return command;
}

Valkey::Command LogKeys::read_after(std::uint64_t number, std::optional<std::chrono::milliseconds> wait) const {
  Valkey::Command command{"XREAD", "COUNT", "256", "STREAMS", log_, to_string(number) + "-0"};
  if (wait) command.insert(command.begin() + 1, {"BLOCK", to_string(wait->count())});
  return command;
}

std::vector<LogEntry> LogKeys::entries_in(ValkeyReply reply) {
  std::vector<LogEntry> entries;
  if (reply.items.empty()) return entries;
  for (ValkeyReply& entry : reply.items.at(1).items) {
    auto& fields = entry.items.at(1).items;
    entries.push_back({.number = number_in(entry.items.at(0)),
                       .before = number_in(fields.at(1)),
                       .stamp = number_in(fields.at(3)),
                       .data = std::move(fields.at(5).text)});
  }
  return entries;
}

LogKeys::Draft LogKeys::upload(const LogSnapshot& snapshot) {
  Draft draft{.key = prefix_ + "draft:" + to_string(random_stamp()), .parts = 0};
  const auto add = [&](std::string_view part) {
    valkey_.run({"EVAL", part_script, "1", draft.key, std::string(part)}, patience_for(part.size()));
    ++draft.parts;
  };
  std::string header;
  for (const std::uint64_t count : {snapshot.position.origin, snapshot.position.number, snapshot.position.stamp})
    stored::put_count(header, count);
  stored::put_count(header, stored::checksum({snapshot.data}));
  add(header);
  for (std::size_t at = 0; at < snapshot.data.size(); at += part_bytes)
    add(std::string_view(snapshot.data).substr(at, part_bytes));
  return draft;
}

bool LogKeys::seed(const LogSnapshot& snapshot, std::optional<Stamp> expected) {
  const Draft draft = upload(snapshot);
  const auto [origin, number, stamp] = snapshot.position;
  return valkey_
             .run({"EVAL", seed_script, "5", head_, log_, snapshot_, draft.key, settling_, to_string(draft.parts),
                   expected ? to_string(*expected) : "", std::string(log_format), to_string(origin), to_string(number),
                   to_string(stamp), to_string(snapshot.data.size()), settling_ms},
                  patience_for(0))
             .integer == 1;
}

bool LogKeys::claim_snapshot(std::size_t growth) {
  return valkey_
             .run({"EVAL", claim_snapshot_script, "2", head_, prefix_ + "snapshotting", to_string(growth)},
                  patience_for(0))
             .integer == 1;
}

void LogKeys::publish(const LogSnapshot& snapshot, std::uint64_t first_kept) {
  const Draft draft = upload(snapshot);
  valkey_.run({"EVAL", publish_script, "5", head_, log_, snapshot_, draft.key, prefix_ + "snapshotting",
               to_string(draft.parts), to_string(snapshot.position.number), to_string(snapshot.position.stamp),
               to_string(snapshot.data.size()), to_string(first_kept)},
              patience_for(0));
}

LogSnapshot LogKeys::fetch_snapshot(std::size_t about_bytes) {
  ValkeyReply parts = valkey_.run({"LRANGE", snapshot_, "0", "-1"}, patience_for(about_bytes));
  if (parts.items.empty()) throw Error(Fault::unavailable, "Valkey has lost the cluster's snapshot");
  stored::Decoder header(parts.items.front().text);
  LogSnapshot snapshot{.position = {.origin = header.count(), .number = header.count(), .stamp = header.count()},
                       .data = {}};
  snapshot.data.reserve(about_bytes);
  for (ValkeyReply& part : std::span(parts.items).subspan(1)) snapshot.data += std::exchange(part.text, {});
  if (header.count() != stored::checksum({snapshot.data}))
    throw Error(Fault::unavailable, "the cluster's snapshot does not match its checksum");
  return snapshot;
}

Valkey::Command LogKeys::claim_job(const std::string& name, const std::string& holder,
                                   std::chrono::milliseconds time) const {
  return {"EVAL", claim_job_script, "1", prefix_ + "once:" + name, holder, to_string(time.count())};
}

Valkey::Command LogKeys::release_job(const std::string& name, const std::string& holder) const {
  return {"EVAL", release_job_script, "1", prefix_ + "once:" + name, holder};
}

}  // namespace koine
