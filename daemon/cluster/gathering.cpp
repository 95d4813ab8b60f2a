#include "daemon/cluster/gathering.h"

#include <algorithm>

#include "daemon/session/batch.h"
#include "daemon/session/connection.h"
#include "protocol/json_reader.h"

namespace koine::cluster {
namespace {

/// Workspaces go by name, and jobs keep their order.
std::string name_in(const Value& row) {
  const Value* const name = row.as_map().find("name");
  return name != nullptr ? name->as_string() : "";
}

struct Gathering {
  Journeys& journeys;
  Journey::Pointer journey;
  std::size_t awaited;
  /// By node.
  std::map<std::string, std::vector<Value>> rows{};

  void add(const std::string& node, const std::string& reply) {
    const Value json = read_json(reply);
    if (const Value* result = json.as_map().find("result")) {
      for (const Value& row : rows[node] = result->as_list().items) row.as_map().entries.emplace_back("node", node);
    } else {
      const Map& error = json.as_map().find("error")->as_map();
      const auto code = static_cast<Code>(error.find("code")->as_integer());
      if (code != Code::workspace_ended) journeys.fail(*journey, {code, error.find("message")->as_string()});
    }
    if (--awaited > 0) return;
    std::vector<Value> all;
    for (const auto& [name, own] : rows) all.insert(all.end(), own.begin(), own.end());
    std::ranges::stable_sort(all, {}, name_in);
    journeys.succeed(*journey, Value::list(std::move(all)));
  }
};

}  // namespace

void gather(Context& context, const Membership& membership, Journeys& journeys, Uplinks& uplinks,
            const Journey::Pointer& journey) try {
  if (journey->is_over) return;
  const auto gathering = std::make_shared<Gathering>(journeys, journey, membership.members().size());
  const CheckedCall& whole = journey->call;
  for (const auto& [instance, member] : membership.members()) {
    const auto slot = std::make_shared<Batch>(1);
    slot->relay(0, [&context, gathering, node = member.name](const Batch::Answer& answer) {
      context.soon([gathering, node, reply = answer.reply] { gathering->add(node, reply); });
    });
    CheckedCall part{.method = whole.method, .id = Value(), .params = whole.params, .slot = {.batch = slot}};
    if (instance == context.services.instance) {
      journey->connection->run(part);
    } else {
      uplinks.to(member).carry(journeys.begin(*journey->connection, part));
    }
  }
} catch (...) {
  journeys.fail(*journey, current_rpc_error());
}

}  // namespace koine::cluster
