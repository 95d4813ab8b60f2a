#include "daemon/methods/common_params.h"
#include "daemon/methods/methods.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "store/sqlite/backup.h"

namespace koine {
namespace {

Value back_up_state(Request& request) {
  const Value rest = request.params().has("next") ? request.decoded("next") : make_backup(request.services().store);
  const auto data = rest.is(Value::Type::object) ? read_backup(*rest.as_object()) : std::nullopt;
  if (!data) wrong_param("next", "be what an earlier state.backup gave");
  return Value::map({{"data", *data}, {"next", data->data.empty() ? Value() : rest}});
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
}

}  // namespace koine
