// The methods that tell about code, and run none of it.
#include <algorithm>

#include "daemon/methods/common_params.h"
#include "daemon/methods/methods.h"
#include "daemon/methods/place.h"
#include "daemon/session/connection.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/activity_frame.h"
#include "kobject/copier.h"

namespace koine {
namespace {

using Type = Value::Type;

Value check_syntax(Request& request) {
  const auto scope = scope_of(request);
  std::string_view status = "complete";
  try {
    scope->check({.code = request.params().string("code"), .filename = request.params().string("filename")});
  } catch (const Error& error) {
    if (error.fault() != Fault::script || error.detail().process_end) throw;
    status = error.detail().incomplete ? "incomplete" : "invalid";
  }
  return Value::map({{"status", status}});
}

bool is_callable(const Value& value) {
  return value.is(Type::object) &&
         (value.as_object()->kind() == Kind::function || value.as_object()->traits().callable);
}

Value member_of(const Value& map, std::string_view name) {
  const Value* const found = map.is(Type::map) ? map.as_map().find(name) : nullptr;
  return found != nullptr ? *found : Value();
}

/// Null where its owner has nothing to say.
Value declaration_of(KObject& object) {
  if (const auto described = object.operate({.what = Operator::description})) return expand(*described, Pass::wire);
  Value signature = expand(object.operate({.what = Operator::signature}).value_or(Value()), Pass::wire);
  const Value untyped = member_of(signature, "parameters");
  if (!untyped.is(Type::list)) return signature;
  std::vector<Value> parameters;
  for (const Value& parameter : untyped.as_list().items) {
    parameters.push_back(Value::map({{"name", member_of(parameter, "name")},
                                     {"required", member_of(parameter, "required")},
                                     {"kind", member_of(parameter, "kind")},
                                     {"schema", Value::map()}}));
  }
  return Value::map({{"name", member_of(signature, "name")},
                     {"doc", member_of(signature, "doc")},
                     {"parameters", Value::list(std::move(parameters))}});
}

/// What is at the place. A first step that the language lacks may be another's function or class, as a bare name may.
Value subject_of(const Request& request, const Place& place) {
  if (place.is_confined()) {
    check_not_hook(place.path, request.services().is_module);
    place.check_read(Pass::discard);
  }
  const std::span path(place.path);
  if (request.params().has("language") && !path.empty() && path[0].is(Type::string) &&
      !place.root.as_object()->has(path[0], Access::either)) {
    for (const auto& scope : request.queue()->scripts()->scopes()) {
      if (const auto found = scope->definition(path[0].as_string()))
        return value_at(*found, path.subspan(1), Pass::live);
    }
  }
  return value_at(place.root, path, Pass::live);
}

/// Null unless it is one of the registry's own maps.
Node* registry_map(const Value& value) {
  auto* const node = value.is(Type::object) ? dynamic_cast<Node*>(value.as_object().get()) : nullptr;
  return node != nullptr && node->kind() == Kind::map ? node : nullptr;
}

/// As `Optional` is, which a module imports for its hints and does not mean to offer.
bool is_of_standard_library(KObject& object) {
  try {
    return member_of(declaration_of(object), "standard") == true;
  } catch (const Error&) {
    check_stop();
    return false;
  }
}

/// The keys of the functions in it that the client may call. At the root, those of the modules that have any.
std::vector<Value> callable_members(const Request& request, Node& map, const Path& path) {
  const auto& is_module = request.services().is_module;
  std::vector<Value> names;
  const Value level = map.contents();
  for (const auto& [key, value] : level.as_map().entries) {
    if (!key.is(Type::string)) continue;
    Path inner = path;
    inner.push_back(key);
    Node* const module = path.empty() && is_module(key) ? registry_map(value) : nullptr;
    const bool is_listed = module != nullptr ? !callable_members(request, *module, inner).empty()
                                             : !path.empty() && is_callable(value) && !is_hook(inner, is_module) &&
                                                   may_call(request.connection().admission(), inner);
    const bool is_in_module = path.size() == 1 && is_module(path[0]);
    if (is_listed && !(is_in_module && is_of_standard_library(*value.as_object()))) names.push_back(key);
  }
  return names;
}

Value rights_of_client(const Admission& admission) {
  std::vector<Value> readable;
  for (const auto& keys : admission.scope != nullptr ? admission.scope->read : TokenScope::Paths(1)) {
    readable.push_back(Value::list({keys.begin(), keys.end()}));
  }
  return Value::map(
      {{"run", admission.scope == nullptr || is_guest(admission)}, {"read", Value::list(std::move(readable))}});
}

std::vector<Entry> facts_about(const Request& request, const Place& place, const Value& subject) {
  const Ref object = subject.is(Type::object) ? subject.as_object() : nullptr;
  const bool is_open = object && (is_callable(subject) || !place.is_confined());
  const Value declared = is_open ? declaration_of(*object) : Value();
  Value name = member_of(declared, "name");
  if ((name.is_null() || name == "") && !place.path.empty()) name = path_text(std::span(place.path).last(1));

  std::string_view kind = "value";
  std::string_view language = "koine";
  std::string_view type = describe(subject.type());
  type.remove_prefix(type.rfind(' ') + 1);
  if (object) {
    kind = object->traits().is_class ? "class" : name_of(object->kind());
    language = object->language();
    type = object->type_name();
  } else if (const Engine* engine = request.services().host.engines().find(request.params().string("language"))) {
    language = engine->info().name;
  }
  return {{"kind", kind},
          {"language", language},
          {"type", type},
          {"name", name},
          {"doc", member_of(declared, "doc")},
          {"parameters", member_of(declared, "parameters")},
          {"returns", member_of(declared, "returns")}};
}

Value describe_place(Request& request) {
  const Place place(request);
  const Admission& admission = request.connection().admission();
  const Value subject = subject_of(request, place);
  const bool is_in_registry = !request.params().has("target") && !request.params().has("language");
  Node* const map = is_in_registry ? registry_map(subject) : nullptr;
  if (place.is_confined() && map == nullptr && !may_call(admission, place.path)) deny_entry(place.path);

  std::vector<Entry> facts = facts_about(request, place, subject);
  if (map != nullptr) facts.emplace_back("members", Value::list(callable_members(request, *map, place.path)));
  if (map != nullptr && place.path.empty()) facts.emplace_back("rights", rights_of_client(admission));
  return Value::map(std::move(facts));
}

}  // namespace

void add_source_methods(MethodTable& methods) {
  methods.add({.name = "check",
               .summary = "Parse code, and run none of it.",
               .lane = Lane::script,
               .params = {language_param(),
                          {"code", ParamType::string, "The source.", true},
                          {"filename", ParamType::string, "The file that the code stands for."},
                          workspace_param(),
                          timeout_param()},
               .result = "{status}: complete, incomplete or invalid."},
              check_syntax, for_own_sandboxes);
  methods.add(
      {.name = "describe",
       .summary = "Describe what is at a place, with the types that its source declares. Nothing is called.",
       .lane = Lane::script,
       .params = after_place({workspace_param(), timeout_param()}),
       .result = "{kind, language, type, name, doc, parameters: [{name, required, kind, schema}], returns}. A map "
                 "of the registry also has members, and its root rights."},
      describe_place, needs(Right::describe));
}

}  // namespace koine
