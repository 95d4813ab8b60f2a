#include "daemon/access/issued_tokens.h"
#include "daemon/methods/common_params.h"
#include "daemon/methods/methods.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "kobject/registry/node.h"
#include "store/sqlite/backup.h"

namespace koine {
namespace {

Value back_up_state(Request& request) {
  // A node that is cut off may hold the only copy, so its backup is not refused.
  if (!request.params().has("next")) request.services().store.try_catch_up(std::chrono::seconds(2));
  const Value rest = request.params().has("next") ? request.decoded("next") : make_backup(request.services().store);
  const auto data = rest.is(Value::Type::object) ? read_backup(*rest.as_object()) : std::nullopt;
  if (!data) wrong_param("next", "be what an earlier state.backup gave");
  return Value::map({{"data", *data}, {"next", data->data.empty() ? Value() : rest}});
}

Value restore_state(Request& request) {
  const Value part = request.decoded("data");
  if (!part.is(Value::Type::bytes)) wrong_param("data", "be bytes");
  const Value upload = request.params().has("next") ? request.decoded("next") : begin_upload();
  if (!upload.is(Value::Type::object) || !add_to_upload(*upload.as_object(), part.as_bytes())) {
    wrong_param("next", "be what an earlier state.restore gave");
  }
  if (request.params().boolean("more", false)) return Value::map({{"next", upload}});

  Store& store = request.services().store;
  auto [data, records] = read_upload(*upload.as_object(), store.transient());
  const Records::ByName& tokens = records[token_records];
  for (const auto& [id, record] : tokens) IssuedTokens::check_record(id, record);
  store.fill(make_slot(store.root().tree(), data));
  for (const auto& [id, record] : tokens) store.put(token_records, id, record);
  return Value::map({{"keys", data.as_map().entries.size()}, {"tokens", tokens.size()}});
}

}  // namespace

void add_state_methods(MethodTable& methods) {
  methods.add(
      {.name = "state.backup",
       .summary = "Copy the registry's plain data and the issued tokens as they now are, in parts.",
       .params = {{"next", ParamType::handle, "From the part before. Without it, a new copy begins."}, timeout_param()},
       .result = "{data, next}; data is the next bytes of a state file, and next is null at the end.",
       .storing = Storing::awaited},
      back_up_state);
  methods.add({.name = "state.restore",
               .summary = "Load a backup, sent in parts, into a registry that holds no data.",
               .params = {{"data", ParamType::value, "The next bytes of the file.", true},
                          {"more", ParamType::boolean, "Whether another part follows. Default: false."},
                          {"next", ParamType::handle, "From the part before."},
                          timeout_param()},
               .result = "{next}, or for the last part {keys, tokens}: how many it has restored."},
              restore_state);
}

}  // namespace koine
