#include "daemon/methods/common_params.h"
#include "daemon/methods/methods.h"
#include "daemon/methods/place.h"
#include "daemon/session/request.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"
#include "kobject/copier.h"
#include "kobject/declared.h"

namespace koine {
namespace {

using Type = Value::Type;

/// Null where it is absent.
Value named_values(Request& request, std::string_view name) {
  Value map = request.decoded(name);
  if (map.is_null()) return map;
  if (!map.is(Type::map)) wrong_param(name, "be an object");
  for (const auto& [key, value] : map.as_map().entries) {
    if (!key.is(Type::string)) wrong_param(name, "be an object whose keys are strings");
  }
  return map;
}

Value evaluate(Request& request) {
  const auto scope = scope_of(request);
  if (const Value bindings = named_values(request, "bindings"); !bindings.is_null()) {
    const Ref names = scope->names();
    for (const auto& [name, value] : bindings.as_map().entries) names->set(name, value, Access::member);
  }
  const Params& params = request.params();
  return request.settle(
      scope->evaluate({.code = params.string("code"), .filename = params.string("filename")}, request.pass()));
}

/// Sets `receiver` where the callee has one.
Value find_callee(const Place& place, Ref& receiver) {
  if (place.path.empty()) return place.root;
  const bool top_level = place.path.size() == 1 && place.scope;
  if (top_level && place.path[0].is(Type::string)) {
    // Engines keep these ready, since bare names ask for them all the time.
    if (auto defined = place.scope->definition(place.path[0].as_string())) return std::move(*defined);
  }
  const Value parent = value_at(place.root, place.parent_path(), Pass::live);
  auto found = find_at(parent, std::span(place.path).last(1), Pass::live);
  if (!found) throw Error(Fault::not_found, "there is nothing at " + path_text(place.path));
  if (parent.is(Type::object) && !top_level) receiver = parent.as_object();
  return std::move(*found);
}

Value invoke(Request& request, Value (KObject::*how)(const Call&)) {
  const Place place(request);
  if (place.is_confined()) {
    check_not_hook(place.path, request.services().is_module);
    place.check_read(Pass::discard);
  }
  const Value arguments = request.decoded("args");
  const Value keywords = named_values(request, "kwargs");
  const Value block = request.decoded("block");
  if (!arguments.is_null() && !arguments.is(Type::list)) wrong_param("args", "be an array");
  if (!block.is_null() && !block.is(Type::object)) wrong_param("block", "be a handle or a callback");

  Call call{.result = request.pass()};
  if (!arguments.is_null()) call.arguments = arguments.as_list().items;
  if (!keywords.is_null()) call.keywords = keywords.as_map().entries;
  if (!block.is_null()) call.block = block.as_object();

  Value callee = find_callee(place, call.receiver);
  if (!callee.is(Type::object)) {
    throw Error(Fault::invalid, "what is at '" + path_text(place.path) + "' cannot be called: it is " +
                                    std::string(describe(callee.type())));
  }
  const bool is_in_registry = !request.params().has("target") && !request.params().has("language");
  const bool has_name = is_in_registry && place.path.size() > 1 && place.path[0].is(Type::string);
  const std::string_view first_key = has_name ? std::string_view(place.path[0].as_string()) : "";
  if (auto owner = request.services().owner_of(*callee.as_object(), first_key))
    RequestActivity::current()->call_for(std::move(owner));
  if (request.params().boolean("typed", false)) callee = converting(callee.as_object());
  return request.settle(((*callee.as_object()).*how)(call));
}

Value require(Request& request) {
  Value library = scope_of(request)->require(request.params().string("name"));
  return request.pass() == Pass::wire ? library : request.present(pass_on(library, request.pass()));
}

}  // namespace

void add_script_methods(MethodTable& methods) {
  methods.add(detachable(
      {.spec = {.name = "evaluate",
                .summary = "Run code at a language's top level.",
                .lane = Lane::thread_bound,
                .params = with_script_params({language_param(),
                                              {"code", ParamType::string, "The source.", true},
                                              {"bindings", ParamType::map, "Top-level names to set first."},
                                              {"filename", ParamType::string, "The file that the code stands for."}}),
                .result = "The last expression's value."},
       .handler = evaluate,
       .permission = for_own_sandboxes}));

  const auto call_params = with_place_params({{"args", ParamType::list, "Positional arguments."},
                                              {"kwargs", ParamType::map, "Keyword arguments."},
                                              {"block", ParamType::handle, "A function to pass as a Ruby block."}});
  auto concurrent_params = call_params;
  concurrent_params.push_back(
      {"concurrent", ParamType::boolean, "Whether later requests go ahead while it runs. Default: false."});
  concurrent_params.push_back({"typed", ParamType::boolean,
                               "Whether plain arguments are made into the types that it declares. Default: false."});
  methods.add(detachable(
      {.spec = {.name = "call",
                .summary =
                    "Call the function at a place, with the path's parent as its receiver. A class is instantiated.",
                .lane = Lane::script,
                .params = concurrent_params,
                .result = "What it returns."},
       .handler = [](Request& request) { return invoke(request, &KObject::call); },
       .permission = needs(Right::call)}));
  methods.add(
      {.name = "construct",
       .summary = "Make an instance of the class at a place, as JavaScript's new does.",
       .lane = Lane::script,
       .params = call_params,
       .result = "The new object."},
      [](Request& request) { return invoke(request, &KObject::construct); }, for_places_in_sandboxes);
  methods.add(
      {.name = "require",
       .summary = "Load a library.",
       .lane = Lane::script,
       .params = with_script_params({language_param(), {"name", ParamType::string, "The library's name.", true}}),
       .result = "A handle to it."},
      require, for_own_sandboxes);
}

}  // namespace koine
