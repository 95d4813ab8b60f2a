#include "daemon/session/request.h"

#include <algorithm>

#include "daemon/session/batch.h"
#include "daemon/session/client_callback.h"
#include "daemon/session/connection.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/copier.h"

namespace koine {
namespace {

bool holds_callback(const Value& json) {
  if (json.is(Value::Type::list)) return std::ranges::any_of(json.as_list().items, holds_callback);
  if (!json.is(Value::Type::map)) return false;
  const Value* tag = json.as_map().find("$k");
  return (tag != nullptr && *tag == Value("callback")) ||
         std::ranges::any_of(json.as_map().entries, holds_callback, &Entry::second);
}

}  // namespace

Services& Request::services() const { return connection().services(); }

bool Request::needs_script_thread() const {
  return method().spec.lane != Lane::workspace || params().has("language") || params().has("target");
}

bool Request::waits_for_its_batch() const { return slot().batch && slot().batch->has_open_before(slot().index); }

bool Request::brings_callback() const {
  return std::ranges::any_of(method().spec.params, [&](const ParamSpec& param) {
    const Value* given = params().find(param.name);
    return given != nullptr && holds_callback(*given);
  });
}

Value Request::decoded(std::string_view name) {
  const Value* json = params().find(name);
  if (json == nullptr) return {};
  try {
    return decode(*json, *this);
  } catch (const Error& error) {
    throw Error(error.fault(), "in the parameter '" + std::string(name) + "', " + error.what());
  }
}

Value Request::handle(const std::string& id) { return queue()->handles().find(id); }

Value Request::callback(const Value& id) {
  check_callback(connection().admission());
  return make_client_callback(asked_.connection, queue(), id);
}

Value Request::earlier_result(const Value& request_id) {
  if (!slot().batch)
    throw Error(Fault::not_found, "a value tagged \"result\" needs an earlier request in the same batch");
  return slot().batch->result_of(request_id, slot().index);
}

Pass Request::pass() const {
  const std::string_view as = params().string("as", "value");
  if (!id() || as == "none") return Pass::discard;
  if (as == "ref") return Pass::live;
  return as == "repr" ? Pass::display : Pass::wire;
}

Value Request::settle(Value result) const {
  if (!result.is(Value::Type::object) && !result.is(Value::Type::list) && !result.is(Value::Type::map)) return result;
  const Pass mode = pass();
  if (params().boolean("await", true)) result = wait_for(std::move(result), mode);
  if (mode == Pass::wire) return expand(result, mode);
  if (mode == Pass::discard) return {};
  return mode == Pass::display && result.is(Value::Type::object) ? Value(result.as_object()->display()) : result;
}

}  // namespace koine
