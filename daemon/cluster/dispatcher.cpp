#include "daemon/cluster/dispatcher.h"

#include <algorithm>

#include "daemon/cluster/gathering.h"
#include "daemon/session/cluster.h"
#include "daemon/session/connection.h"
#include "daemon/session/name_limits.h"
#include "protocol/json_reader.h"
#include "protocol/json_writer.h"

namespace koine::cluster {
namespace {

/// Throws for a part that the reader refused, since that cannot be written again.
void check_writable(const Value& json) {
  check_refused(json);
  if (json.is(Value::Type::list)) std::ranges::for_each(json.as_list().items, check_writable);
  if (json.is(Value::Type::map)) std::ranges::for_each(json.as_map().entries, check_writable, &Entry::second);
}

void name_by_header(const Admission& admission, CheckedCall& call) {
  const MethodSpec& spec = call.method->spec;
  if (admission.workspace.empty() || spec.lane == Lane::control || call.opens() || call.params.has("workspace") ||
      std::ranges::count(spec.params, "workspace", &ParamSpec::name) == 0) {
    return;
  }
  std::vector<Param> given = call.params.all();
  given.emplace_back("workspace", admission.workspace);
  call.params = Params(spec, std::move(given));
}

/// The instance that its job or its made-up workspace belongs to, or nothing.
std::string home_of(const CheckedCall& call) {
  if (call.params.has("job")) return instance_in(call.params.string("job"));
  std::string_view name = call.params.string("workspace");
  // The main token may cancel in, and close, a guest's by its qualified name.
  if (call.method->spec.lane == Lane::control) name.remove_prefix(name.rfind(':') + 1);
  return std::string(Workspaces::maker_of(name));
}

bool is_refused_anywhere(const Connection& connection, const CheckedCall& call, const std::string& home) {
  const std::string_view name = call.params.string("workspace");
  const bool is_too_long = is_guest(connection.admission()) && name.size() > longest_guests_name;
  const bool cancels_both_ways = call.params.has("id");
  return name.empty() || is_too_long || cancels_both_ways || (call.opens() && !home.empty());
}

void check_node_param(const CheckedCall& call, const std::string& own) {
  const Params& params = call.params;
  if (params.string("node", own) == own || (!params.has("cwd") && !params.boolean("streams", false))) return;
  throw RpcError(Code::invalid_params, "a workspace with cwd or streams stays on the node that was asked, '" + own +
                                           "', so the parameter 'node' cannot name another");
}

}  // namespace

Dispatcher::Dispatcher(Context& context, Ledger& ledger, Membership& membership, Holdings& holdings)
    : context_(context),
      membership_(membership),
      holdings_(holdings),
      journeys_(context, membership,
                [this](Connection& left, bool is_last) { tell_all(is_last ? Topic::detach : Topic::hang_up, left); }),
      uplinks_(context, journeys_, std::bind_front(&Dispatcher::take_back, this)),
      placement_(context, membership, holdings, journeys_, uplinks_),
      routes_(context, ledger, membership, holdings, journeys_, uplinks_, placement_) {}

bool Dispatcher::take(Connection& connection, CheckedCall& call) {
  if (connection.admission().only_method) return false;
  const std::string_view method = call.method->spec.name;
  if (method == "unsubscribe") return take_unsubscribe(connection, call);
  name_by_header(connection.admission(), call);
  const bool lists = call.id && (method == "workspace.list" || method == "job.list");
  const bool is_named = call.params.has("workspace");
  if (!lists && !is_named && !call.opens() && !call.params.has("job")) return false;

  const std::string home = home_of(call);
  if (home == context_.services.instance || (is_named && is_refused_anywhere(connection, call, home))) return false;
  if (call.opens()) check_node_param(call, context_.settings.node);
  std::ranges::for_each(call.params.all(), check_writable, &Param::json);

  const Lock lock(context_.mutex);
  if (is_named && home.empty() && !lists) {
    routes_.take(connection, call);
    return true;
  }
  const auto journey = journeys_.begin(connection, call);
  if (lists) {
    membership_.refresh(roster_patience,
                        [this, journey] { gather(context_, membership_, journeys_, uplinks_, journey); });
  } else {
    journey->call.opens() ? open_made_up(journey) : send_to(home, journey);
  }
  return true;
}

/// A subscription is where it was made, whatever workspace the request names.
bool Dispatcher::take_unsubscribe(Connection& connection, CheckedCall& call) {
  const std::string subscription(call.params.string("subscription"));
  const Lock lock(context_.mutex);
  const auto uplink = uplinks_.find(instance_in(subscription));
  if (!uplink || !uplink->serves(connection)) return false;
  uplink->note_unsubscribed(connection, subscription);
  uplink->carry(journeys_.begin(connection, call));
  return true;
}

void Dispatcher::send_to(const std::string& instance, const Journey::Pointer& journey) {
  if (const auto waiting = unknown_.find(instance); waiting != unknown_.end())
    return waiting->second.push_back(journey);
  if (const auto uplink = uplinks_.find(instance)) return uplink->carry(journey);
  if (const Member* member = membership_.find(instance)) return uplinks_.to(*member).carry(journey);
  unknown_[instance].push_back(journey);
  membership_.refresh(context_.valkey_patience(), [this, instance] {
    const auto waiting = unknown_.extract(instance);
    const Member* const member = membership_.find(instance);
    for (const Journey::Pointer& next : waiting.mapped()) {
      if (next->is_over) continue;
      if (member != nullptr) {
        uplinks_.to(*member).carry(next);
      } else if (membership_.has_departed(instance)) {
        meet_dead_node(*next, "its node has left the cluster");
      } else if (!membership_.trouble().empty()) {
        journeys_.fail(*next, RpcError(not_begun(membership_.trouble())));
      } else {
        journeys_.run_here(*next);
      }
    }
  });
}

void Dispatcher::open_made_up(const Journey::Pointer& journey) {
  placement_.choose(journey, [this, journey](const Member* member) {
    if (member == nullptr) return;
    // It would end with its connection, and that is past.
    if (journey->connection->has_hung_up()) return journeys_.fail(*journey, {Code::cancelled, "the client hung up"});
    if (member->instance != context_.services.instance) return uplinks_.to(*member).carry(journey);
    if (holdings_.has_room()) {
      const auto workspace = journey->connection->run(journey->call);
      if (journey->connection->has_hung_up()) context_.services.workspaces.close(workspace);
      return journeys_.end(*journey);
    }
    journey->declined.insert(member->instance);
    open_made_up(journey);
  });
}

void Dispatcher::meet_dead_node(Journey& journey, const std::string& cause) {
  const bool is_harmless = journey.is("workspace.close") || only_lets_go(journey);
  is_harmless ? journeys_.run_here(journey) : journeys_.fail(journey, RpcError(lost_with_node(cause)));
}

void Dispatcher::take_back(const std::vector<Journey::Pointer>& journeys, const Setback& setback) {
  using Kind = Setback::Kind;
  if (setback.kind != Kind::bounced) routes_.doubt(setback.instance);
  std::vector<Journey::Pointer> returning;
  for (const Journey::Pointer& journey : journeys) {
    if (journey->is_over) continue;
    if (journey->is_cancelled && setback.kind != Kind::broken) {
      journeys_.fail(*journey, stopped_early(Error(Fault::cancelled, "cancelled by the client")));
    } else if (!journey->name.empty()) {
      if (routes_.may_go_on(*journey, setback)) returning.push_back(journey);
    } else if (journey->call.opens() && setback.kind != Kind::broken) {
      journey->declined.insert(setback.instance);
      open_made_up(journey);
    } else {
      meet_dead_node(*journey, setback.cause);
    }
  }
  routes_.put_back(returning);
}

void Dispatcher::pass_answer(const Connection& connection, const RpcResponse& answer) {
  std::string text = R"({"jsonrpc":"2.0","id":)";
  write_plain(text, answer.id);
  try {
    check_writable(answer.payload);
    write_plain(text.append(answer.failed ? R"(,"error":)" : R"(,"result":)"), answer.payload);
    text += '}';
  } catch (const Error& refusal) {
    text = error_reply(answer.id, RpcError(refusal));
  }
  const std::uint64_t number = answer.id.as_integer() / Cluster::first_foreign_question;
  const Lock lock(context_.mutex);
  for (const auto& uplink : uplinks_.all()) {
    if (uplink->number() == number) uplink->tell(Topic::answer, connection, text);
  }
}

void Dispatcher::expel(const Connection& connection, const Error& reason) {
  tell_all(Topic::expel, connection, reason.what());
  journeys_.expel(connection, reason);
}

void Dispatcher::tell_all(Topic topic, const Connection& connection, std::string_view rest) {
  for (const auto& uplink : uplinks_.all()) uplink->tell(topic, connection, rest);
}

void Dispatcher::hear_of_departure(const Member& member) {
  routes_.doubt(member.instance);
  // It may only be cut off from Valkey. A link that still works brings the answers of what runs there.
  const auto uplink = uplinks_.find(member.instance);
  if (uplink && !uplink->is_connected()) uplink->end(Setback::Kind::unreached, "it has left the cluster");
}

bool Dispatcher::has_clients() const {
  return std::ranges::any_of(uplinks_.all(), [](const auto& uplink) { return uplink->has_clients(); });
}

}  // namespace koine::cluster
