#include "protocol/method_spec.h"

namespace koine {
namespace {

Value schema_of(const ParamSpec& param) {
  const auto typed = [](Value type) { return Value::map({{"type", std::move(type)}}); };
  switch (param.type) {
    case ParamType::value:
      break;
    case ParamType::string:
      if (param.choices.empty()) return typed("string");
      return Value::map({{"type", "string"}, {"enum", Value::list({param.choices.begin(), param.choices.end()})}});
    case ParamType::boolean:
      return typed("boolean");
    case ParamType::count:
      return Value::map({{"type", "integer"}, {"minimum", 0}});
    case ParamType::list:
      return typed("array");
    case ParamType::map:
    case ParamType::handle:
      return typed("object");
    case ParamType::path:
      return typed(Value::list({"string", "array"}));
    case ParamType::id:
      return typed(Value::list({"string", "number"}));
  }
  return Value::map();
}

Value describe_method(const MethodSpec& method) {
  std::vector<Value> params;
  // OpenRPC wants the required parameters first.
  for (const bool required : {true, false}) {
    for (const ParamSpec& param : method.params) {
      if (param.required != required) continue;
      params.push_back(Value::map(
          {{"name", param.name}, {"summary", param.summary}, {"required", required}, {"schema", schema_of(param)}}));
    }
  }
  return Value::map(
      {{"name", method.name},
       {"summary", method.summary},
       {"paramStructure", "by-name"},
       {"params", Value::list(std::move(params))},
       {"result", Value::map({{"name", "result"}, {"summary", method.result}, {"schema", Value::map()}})}});
}

}  // namespace

Value describe_methods(const std::vector<const MethodSpec*>& methods, std::string_view version) {
  std::vector<Value> described;
  described.reserve(methods.size());
  for (const MethodSpec* method : methods) described.push_back(describe_method(*method));
  return Value::map({{"openrpc", "1.3.2"},
                     {"info", Value::map({{"title", "Koine"}, {"version", version}})},
                     {"methods", Value::list(std::move(described))}});
}

}  // namespace koine
