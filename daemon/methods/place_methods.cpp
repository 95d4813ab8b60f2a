#include "daemon/methods/common_params.h"
#include "daemon/methods/methods.h"
#include "daemon/methods/place.h"
#include "daemon/methods/shortcuts.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/copier.h"
#include "store/store.h"

namespace koine {
namespace {

using Type = Value::Type;

Value get(Request& request) {
  if (request.params().boolean("fresh", false)) request.services().store.catch_up();
  return request.settle(Place(request).read(request.pass()));
}

Value set(Request& request) {
  const Place place(request);
  const Params& params = request.params();
  const Value& json = *params.find("value");
  // The registry takes a parcel as it is.
  const bool stays_packed = packing::Parcel::in(json) != nullptr && !params.has("target") && !params.has("language");
  place.write(stays_packed ? json : request.decoded("value"));
  return {};
}

Value has(Request& request) { return Place(request).exists(); }

Value remove(Request& request) { return Place(request).remove(); }

Value keys(Request& request) {
  const Value found = Place(request).read(Pass::live);
  std::vector<Value> names;
  if (found.is(Type::object)) {
    names = found.as_object()->keys();
    // A key such as a tuple is data to the client.
    for (Value& name : names) name = expand(name, Pass::wire);
  } else if (found.is(Type::map)) {
    for (const auto& [key, value] : found.as_map().entries) names.push_back(key);
  } else if (found.is(Type::list)) {
    for (std::size_t index = 0; index < found.as_list().items.size(); ++index) names.emplace_back(index);
  }
  return Value::list(std::move(names));
}

Value release(Request& request) {
  const Value& refs = *request.params().find("refs");
  if (!refs.is(Type::list)) throw RpcError(Code::invalid_params, "the parameter 'refs' must be an array");
  std::vector<const std::string*> ids;
  for (const Value& ref : refs.as_list().items) {
    const Value* tag = ref.is(Type::map) ? ref.as_map().find("$k") : nullptr;
    const Value* id = tag != nullptr && *tag == "ref" ? ref.as_map().find("id") : &ref;
    if (id == nullptr || !id->is(Type::string)) {
      throw RpcError(Code::invalid_params, "the parameter 'refs' must hold only handles, or their ids");
    }
    ids.push_back(&id->as_string());
  }
  for (const std::string* id : ids) request.queue()->handles().release(*id);
  return {};
}

}  // namespace

void add_place_methods(MethodTable& methods) {
  methods.add(
      {.spec = {.name = "get",
                .summary = "Read the value at a place.",
                .params = with_place_params(
                    {{"fresh", ParamType::boolean, "In a cluster, see every write that any node has acknowledged."}}),
                .result = "The value."},
       .handler = get,
       .permission = needs(Right::read),
       .shortcut = get_at_once});
  methods.add({.spec = {.name = "set",
                        .summary = "Write the value at a place. Missing registry maps on the way are made.",
                        .params = with_place_params({{"value", ParamType::value, "What to store.", true}})},
               .handler = set,
               .permission = needs(Right::write),
               .shortcut = set_at_once});
  methods.add({.name = "has",
               .summary = "Ask whether a place exists.",
               .params = with_place_params(),
               .result = "Whether it does."},
              has, needs(Right::read));
  methods.add({.name = "delete",
               .summary = "Remove what is at a place.",
               .params = with_place_params(),
               .result = "Whether it was there."},
              remove, needs(Right::remove));
  methods.add({.name = "keys",
               .summary = "List what is under a place.",
               .params = with_place_params(),
               .result = "Its keys, or its public member names."},
              keys, needs(Right::read));
  methods.add({.name = "release",
               .summary = "Let go of handles. One that is gone already is passed over.",
               .params = {{"refs", ParamType::list, "The handles.", true}, workspace_param()},
               .naming = Naming::if_alive},
              release, for_own_sandboxes);
}

}  // namespace koine
