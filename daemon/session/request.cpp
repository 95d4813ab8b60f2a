#include "daemon/session/request.h"

#include <algorithm>

#include "daemon/isolation/isolated_workspace.h"
#include "daemon/session/batch.h"
#include "daemon/session/client_callback.h"
#include "daemon/session/connection.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/copier.h"
#include "protocol/wire_bundle.h"

namespace koine {
namespace {

bool is_tagged_somewhere(const Value& json, const Value& wanted) {
  const auto holds = [&](const Value& inner) { return is_tagged_somewhere(inner, wanted); };
  if (json.is(Value::Type::list)) return std::ranges::any_of(json.as_list().items, holds);
  if (!json.is(Value::Type::map)) return false;
  const Value* tag = json.as_map().find("$k");
  return (tag != nullptr && *tag == wanted) || std::ranges::any_of(json.as_map().entries, holds, &Entry::second);
}

}  // namespace

Request::Request(Arrival&& asked)
    : asked_(std::move(asked)),
      is_confined_(koine::is_confined(connection().admission(), method().permission, params())),
      is_concurrent_(params().boolean("concurrent", false)) {}

Services& Request::services() const { return connection().services(); }

bool Request::needs_script_thread() const {
  if (may_overtake()) return false;
  return method().spec.lane != Lane::workspace || params().has("language") || params().has("target");
}

bool Request::waits_for_its_batch() const {
  if (!slot().batch || !slot().batch->has_open_before(slot().index)) return false;
  return !slot().batch->only_concurrent_are_open_before(slot().index) || holds_tag("result");
}

bool Request::brings_callback() const { return holds_tag("callback"); }

bool Request::holds_tag(std::string_view tag) const {
  return std::ranges::any_of(params().all(), [&](const Param& param) { return is_tagged_somewhere(param.json, tag); });
}

Value Request::decode_param(std::string_view name, const Value& json) {
  try {
    Value value = decode(json, *this);
    if (queue() && queue()->is_sandbox() && name != "target" && !goes_into_sandbox()) {
      check_plain(value, "what is outside a sandbox", "in a sandbox's workspace");
    }
    return value;
  } catch (const Error& error) {
    throw Error(error.fault(), "in the parameter '" + std::string(name) + "', " + error.what());
  }
}

bool Request::goes_into_sandbox() {
  if (params().has("language")) return true;
  const Value target = decoded("target");
  return target.is(Value::Type::object) && queue()->isolated()->lets_in(*target.as_object());
}

Value Request::handle(const std::string& id) { return queue()->handles().find(id); }

Value Request::callback(const Value& id) {
  check_callback(connection().admission(), is_confined_);
  return make_client_callback(asked_.connection, queue(), id);
}

Value Request::earlier_result(const Value& request_id) {
  if (!slot().batch)
    throw Error(Fault::not_found, "a value tagged \"result\" needs an earlier request in the same batch");
  auto [result, source] = slot().batch->result_of(request_id, slot().index);
  const auto is_sandbox = [](const std::shared_ptr<WorkspaceQueue>& one) { return one && one->is_sandbox(); };
  if (source != queue() && (is_sandbox(source) || is_sandbox(queue()))) {
    check_plain(result, "a request on the other side of a sandbox's wall", "in the earlier result");
  }
  return std::move(result);
}

Pass Request::pass() const {
  const std::string_view as = params().string("as", "value");
  if (!id() || as == "none") return Pass::discard;
  if (as == "ref") return Pass::live;
  if (as == "display") return Pass::bundle;
  return as == "repr" ? Pass::display : Pass::wire;
}

Value Request::settle(Value result) const {
  if (!result.is(Value::Type::object) && !result.is(Value::Type::list) && !result.is(Value::Type::map)) return result;
  if (params().boolean("await", true)) result = wait_for(result, pass());
  return present(result);
}

Value Request::present(const Value& result) const {
  const Pass mode = pass();
  if (mode == Pass::wire) return expand(result, mode);
  if (mode == Pass::discard) return {};
  if (mode == Pass::live) return result;
  if (!result.is(Value::Type::object)) return mode == Pass::bundle ? wire_bundle(result) : result;
  // A promise that is not awaited.
  const Value text = result.as_object()->display();
  return mode == Pass::bundle ? wire_bundle(Value::map({{"text/plain", text}})) : text;
}

}  // namespace koine
