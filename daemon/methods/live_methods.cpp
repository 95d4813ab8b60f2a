#include "daemon/host/runtime.h"
#include "daemon/live/subscriptions.h"
#include "daemon/methods/methods.h"
#include "daemon/methods/place.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"

namespace koine {
namespace {

Value patch(Request& request) {
  request.services().runtime.tree().patch(parse_path(request.decoded("path")), request.decoded("patch"));
  return {};
}

Value observe(Subscriptions& subscriptions, Request& request) {
  const Place place(request);
  if (!place.root.is(Value::Type::object)) {
    throw RpcError(Code::invalid_params, "the parameter 'target' must be a handle: a copy never changes");
  }
  const Params& params = request.params();
  const auto since = params.has("since") ? std::optional(params.string("since")) : std::nullopt;
  return subscriptions.observe(request, place.root.as_object(), place.path, since);
}

Value emit(Request& request) {
  request.services().runtime.events().emit(std::string(request.params().string("name")), request.decoded("payload"));
  return {};
}

}  // namespace

void add_live_methods(Services& services) {
  MethodTable& methods = services.methods;
  const auto subscriptions = std::make_shared<Subscriptions>(services);
  methods.add(
      {.name = "patch",
       .summary = "Edit the registry: all or nothing, and one change to observers.",
       .params = with_script_params({{"path", ParamType::path, "What the pointers start from. Default: the root."},
                                     {"patch", ParamType::list, "The steps, as in RFC 6902.", true}})},
      patch);
  methods.add({.name = "observe",
               .summary = "Read the value at a place, and get a changed notification for each later change.",
               .params = with_place_params({{"since", ParamType::string, "The last cursor seen, to go on from."}}),
               .result = "{subscription, cursor, value}, with resumed: true in place of value where since could be "
                         "replayed."},
              [subscriptions](Request& request) { return observe(*subscriptions, request); });
  methods.add({.name = "subscribe",
               .summary = "Get an event notification for each event of a name, or of a name under it.",
               .params = {{"name", ParamType::string, "A dotted name, or * for every event.", true}, workspace_param()},
               .result = "{subscription}"},
              [subscriptions](Request& request) {
                return subscriptions->subscribe(request, std::string(request.params().string("name")));
              });
  methods.add({.name = "unsubscribe",
               .summary = "End a subscription to changes or to events.",
               .params = {{"subscription", ParamType::string, "One of this connection's.", true}, workspace_param()},
               .result = "Whether it was live.",
               .only_lets_go = true},
              [subscriptions](Request& request) -> Value {
                return subscriptions->unsubscribe(request.connection(),
                                                  std::string(request.params().string("subscription")));
              });
  methods.add({.name = "emit",
               .summary = "Send an event to the scripts and clients that listen for it.",
               .params = with_script_params({{"name", ParamType::string, "A dotted name.", true},
                                             {"payload", ParamType::value, "What they are given. Default: null."}})},
              emit);
}

}  // namespace koine
