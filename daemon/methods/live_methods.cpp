#include "daemon/live/subscriptions.h"
#include "daemon/methods/common_params.h"
#include "daemon/methods/methods.h"
#include "daemon/methods/place.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"

namespace koine {
namespace {

Value patch(Request& request) {
  const Place place(request);
  place.check_pointers(*request.params().find("patch"));
  request.services().commons.patch(place.path, request.decoded("patch"));
  return {};
}

Value observe(Subscriptions& subscriptions, Request& request) {
  const Place place(request);
  if (!place.root.is(Value::Type::object)) {
    throw RpcError(Code::invalid_params, "the parameter 'target' must be a handle: a copy never changes");
  }
  if (place.is_confined() && place.exists()) place.check_read(Pass::wire);
  const Params& params = request.params();
  const auto since = params.has("since") ? std::optional(params.string("since")) : std::nullopt;
  return subscriptions.observe(request, place.root.as_object(), place.path, since);
}

Value emit(Request& request) {
  request.services().commons.emit(std::string(request.params().string("name")), request.decoded("payload"));
  return {};
}

}  // namespace

void add_live_methods(MethodTable& methods, const MethodSubjects& subjects) {
  methods.add(
      {.name = "patch",
       .summary = "Edit the registry: all or nothing, and one change to observers.",
       .params = with_script_params({{"path", ParamType::path, "What the pointers start from. Default: the root."},
                                     {"patch", ParamType::list, "The steps, as in RFC 6902.", true}})},
      patch, needs(Right::patch));
  methods.add(
      {.name = "observe",
       .summary = "Read the value at a place, and get a changed notification for each later change.",
       .params = with_place_params({{"since", ParamType::string, "The last cursor seen, to go on from."}}),
       .result = "{subscription, cursor, value}, with resumed: true in place of value where since could be "
                 "replayed."},
      [&subjects](Request& request) { return observe(*subjects.subscriptions, request); },
      notifying(needs(Right::read)));
  methods.add(
      {.name = "subscribe",
       .summary = "Get an event notification for each event of a name, or of a name under it.",
       .params = {{"name", ParamType::string, "A dotted name, or * for every event.", true}, workspace_param()},
       .result = "{subscription}"},
      [&subjects](Request& request) {
        return subjects.subscriptions->subscribe(request, std::string(request.params().string("name")));
      },
      notifying(needs(Right::subscribe, "name")));
  methods.add({.name = "unsubscribe",
               .summary = "End a subscription to changes or to events.",
               .params = {{"subscription", ParamType::string, "One of this connection's.", true}, workspace_param()},
               .result = "Whether it was live.",
               .naming = Naming::if_alive},
              [&subjects](Request& request) -> Value {
                return subjects.subscriptions->unsubscribe(request.connection(),
                                                           std::string(request.params().string("subscription")));
              },
              {.scoped = ScopedUse::always});
  methods.add({.name = "emit",
               .summary = "Send an event to the scripts and clients that listen for it.",
               .params = with_script_params({{"name", ParamType::string, "A dotted name.", true},
                                             {"payload", ParamType::value, "What they are given. Default: null."}})},
              emit, needs(Right::emit, "name"));
}

}  // namespace koine
