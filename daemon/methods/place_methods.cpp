#include "daemon/host/runtime.h"
#include "daemon/methods/methods.h"
#include "daemon/methods/place.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/copier.h"

namespace koine {
namespace {

using Type = Value::Type;

Value get(Request& request) {
  const Place place(request);
  return request.settle(value_at(place.root, place.path, request.pass()));
}

Value set(Request& request) {
  const Place place(request);
  const Value value = request.decoded("value");
  if (place.in_registry && !place.path.empty()) {
    request.services().runtime.tree().set(place.path, value);
  } else {
    const Ref holder = place.holder();
    holder->set(place.path.back(), value, Access::either);
  }
  return {};
}

Value has(Request& request) {
  const Place place(request);
  if (place.path.empty()) return true;
  const auto parent = find_at(place.root, place.parent_path(), Pass::live);
  if (!parent) return false;
  if (parent->is(Type::object)) return parent->as_object()->has(place.path.back(), Access::either);
  return find_at(*parent, std::span(place.path).last(1), Pass::discard).has_value();
}

Value remove(Request& request) {
  const Place place(request);
  const auto parent = place.path.empty() ? Value(place.holder()) : find_at(place.root, place.parent_path(), Pass::live);
  return parent && parent->is(Type::object) && parent->as_object()->remove(place.path.back(), Access::either);
}

Value keys(Request& request) {
  const Place place(request);
  const Value found = value_at(place.root, place.path, Pass::live);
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
  for (const std::string* id : ids) request.queue().handles().release(*id);
  return {};
}

}  // namespace

void add_place_methods(MethodTable& methods) {
  methods.add(
      {.name = "get", .summary = "Read the value at a place.", .params = with_place_params(), .result = "The value."},
      get);
  methods.add({.name = "set",
               .summary = "Write the value at a place. Missing registry maps on the way are made.",
               .params = with_place_params({{"value", ParamType::value, "What to store.", true}})},
              set);
  methods.add({.name = "has",
               .summary = "Ask whether a place exists.",
               .params = with_place_params(),
               .result = "Whether it does."},
              has);
  methods.add({.name = "delete",
               .summary = "Remove what is at a place.",
               .params = with_place_params(),
               .result = "Whether it was there."},
              remove);
  methods.add({.name = "keys",
               .summary = "List what is under a place.",
               .params = with_place_params(),
               .result = "Its keys, or its public member names."},
              keys);
  methods.add({.name = "release",
               .summary = "Let go of handles. One that is gone already is passed over.",
               .params = {{"refs", ParamType::list, "The handles.", true}, workspace_param()},
               .only_lets_go = true},
              release);
}

}  // namespace koine
