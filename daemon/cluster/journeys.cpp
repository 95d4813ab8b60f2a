#include "daemon/cluster/journeys.h"

#include <algorithm>
#include <limits>

#include "daemon/cluster/uplink.h"
#include "daemon/isolation/isolated_workspace.h"
#include "daemon/session/batch.h"
#include "daemon/session/connection.h"
#include "kobject/log.h"
#include "protocol/json_writer.h"

namespace koine::cluster {
namespace {

/// As the source of an answer that no link brought.
constexpr std::uint64_t no_link = std::numeric_limits<std::uint64_t>::max();
/// A longer wait would overflow the clock.
constexpr std::int64_t longest_timeout_ms = std::int64_t{1} << 40;
/// A Valkey that works has answered by then.
constexpr milliseconds usual_look_up{200};

}  // namespace

RpcError stopped_early(const Error& reason) {
  RpcError error(reason);
  error.data.emplace_back("stopped", true);
  return error;
}

Journey::Pointer Journeys::begin(Connection& connection, CheckedCall& call, std::string name) {
  connection.count_taken(call.bytes);
  ++context_.journeys;
  auto journey = std::make_shared<Journey>(connection.shared_from_this(), std::move(call), std::move(name));
  const auto [entry, is_first] = clients_.try_emplace(&connection);
  journey->place = entry->second.journeys.insert(entry->second.journeys.end(), journey);
  if (is_first) {
    connection.on_hang_up([this, own = journey->connection] { context_.soon([this, own] { hear_of_hang_up(*own); }); });
  }
  const CheckedCall& taken = journey->call;
  if (taken.slot.batch)
    taken.slot.batch->enqueued(taken.slot.index, nullptr, taken.params.boolean("concurrent", false));
  if (const milliseconds timeout(std::min(taken.params.count("timeout_ms", 0), longest_timeout_ms));
      timeout.count() > 0) {
    journey->deadline = context_.after(timeout, [this, journey, timeout] { pass_deadline(*journey, timeout); });
  }
  return journey;
}

void Journeys::pass_deadline(Journey& journey, milliseconds timeout) {
  if (journey.is_over) return;
  const Error reason(Fault::timeout, "timed out after " + std::to_string(timeout.count()) + " ms");
  if (!journey.uplink) {
    const bool blames_valkey = !journey.name.empty() && (timeout >= usual_look_up || !membership_.trouble().empty());
    const Error unknown = not_begun("Valkey did not say in time which node has the workspace");
    return fail(journey, blames_valkey ? RpcError(unknown) : stopped_early(reason));
  }
  // The node that has it keeps the deadline, unless that node stands still.
  const milliseconds allowance = 2 * milliseconds(context_.services.settings.waits.give_up) + context_.beat();
  journey.deadline = context_.after(allowance, [this, late = *journey.place, reason] {
    RpcError error(reason);
    error.message += "; the node that runs it does not answer";
    error.data.emplace_back("stopped", false);
    fail(*late, error);
  });
}

void Journeys::end(Journey& journey) {
  if (std::exchange(journey.is_over, true)) return;
  const Journey::Pointer kept = *journey.place;
  if (journey.deadline) context_.services.threads.timers().cancel(*journey.deadline);
  --context_.journeys;
  Connection& connection = *journey.connection;
  Client& client = clients_.at(&connection);
  client.journeys.erase(journey.place);
  if (client.has_hung_up && client.journeys.empty()) {
    clients_.erase(&connection);
    parting_(connection, true);
  }
  connection.retire_taken(journey.call.bytes);
}

void Journeys::run_here(Journey& journey) {
  if (journey.is_over) return;
  journey.connection->run(journey.call);
  end(journey);
}

void Journeys::deliver(Journey& journey, std::string reply, std::uint64_t source) {
  if (journey.is_over) return;
  const CheckedCall& call = journey.call;
  if (call.slot.batch) {
    call.slot.batch->answer(call.slot.index, {.id = call.id, .reply = std::move(reply), .source = source});
  } else if (call.id) {
    journey.connection->send_at_once(reply);
  }
  end(journey);
}

void Journeys::finish(Journey& journey, std::string_view reply, std::uint64_t source) {
  deliver(journey, std::string(reply), source);
}

void Journeys::succeed(Journey& journey, const Value& result) {
  std::string reply;
  if (journey.call.id) {
    write_plain(reply = begin_result(*journey.call.id), result);
    reply += '}';
  }
  deliver(journey, std::move(reply), no_link);
}

void Journeys::fail(Journey& journey, RpcError error) {
  if (journey.is_over) return;
  const CheckedCall& call = journey.call;
  if (call.opens()) {
    std::deque<std::string>& unopened = clients_.at(journey.connection.get()).unopened;
    if (!journey.name.empty()) unopened.push_back(journey.name);
    if (unopened.size() > context_.services.settings.limits.queued_requests) unopened.pop_front();
    // So that the client does not run the code in some other place.
    const std::string_view wanted = call.params.string("template", "default");
    if (is_guest(journey.connection->admission()) || is_sandboxed(context_.services.settings, wanted)) {
      error.data.emplace_back("sandbox", true);
    }
  }
  if (!call.id)
    log(LogLevel::warn, "the notification " + std::string(call.method->spec.name) + " failed: " + error.message);
  deliver(journey, call.id ? error_reply(*call.id, error) : "", journey.uplink ? journey.uplink->number() : no_link);
}

bool Journeys::has_failed_to_open(const Journey& journey) const {
  return std::ranges::count(clients_.at(journey.connection.get()).unopened, journey.name) > 0;
}

void Journeys::forget_failure_to_open(const Journey& journey) {
  std::erase(clients_.at(journey.connection.get()).unopened, journey.name);
}

bool Journeys::cancel(const Connection& connection, const Value& id) {
  const auto client = clients_.find(&connection);
  if (client == clients_.end()) return false;
  std::vector<Journey::Pointer> matches;
  std::ranges::copy_if(client->second.journeys, std::back_inserter(matches),
                       [&](const Journey::Pointer& journey) { return journey->call.id == id; });
  for (const Journey::Pointer& journey : matches) {
    journey->is_cancelled = true;
    journey->uplink ? journey->uplink->cancel(connection, id)
                    : fail(*journey, stopped_early(Error(Fault::cancelled, "cancelled by the client")));
  }
  return !matches.empty();
}

void Journeys::expel(const Connection& connection, const Error& reason) {
  const auto client = clients_.find(&connection);
  if (client == clients_.end()) return;
  for (const Journey::Pointer& journey : std::list(client->second.journeys)) {
    journey->is_cancelled = true;
    if (!journey->uplink) fail(*journey, stopped_early(reason));
  }
}

void Journeys::hear_of_hang_up(Connection& connection) {
  Client& client = clients_.at(&connection);
  client.has_hung_up = true;
  parting_(connection, false);
  if (!client.journeys.empty()) return;
  clients_.erase(&connection);
  parting_(connection, true);
}

}  // namespace koine::cluster
