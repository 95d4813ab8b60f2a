#include "protocol/params.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "protocol/json_reader.h"
#include "protocol/rpc_error.h"

namespace koine {
namespace {

using Type = Value::Type;

bool is_tagged(const Value& json) { return json.is(Type::map) && json.as_map().find("$k") != nullptr; }

bool is_earlier_result(const Value& json) { return is_tagged(json) && *json.as_map().find("$k") == "result"; }

/// Languages with one number type write 5000.0 for 5000.
bool is_whole(const Value& json) {
  return json.is(Type::real) && std::trunc(json.as_real()) == json.as_real() && std::abs(json.as_real()) < 1e15;
}

/// What the parameter should have been, or nothing where it fits.
std::string_view mismatch(ParamType type, const Value& json) {
  const auto unless = [](bool fits, std::string_view need) { return fits ? std::string_view{} : need; };
  switch (type) {
    case ParamType::value:
      return {};
    case ParamType::string:
      return unless(json.is(Type::string), "a string");
    case ParamType::boolean:
      return unless(json.is(Type::boolean), "true or false");
    case ParamType::count:
      return unless(json.is(Type::integer) && json.as_integer() >= 0, "an integer from 0");
    case ParamType::list:
      return unless(json.is(Type::list) || is_earlier_result(json), "an array");
    case ParamType::map:
      return unless(json.is(Type::map), "an object");
    case ParamType::path:
      return unless(json.is(Type::string) || json.is(Type::list) || is_earlier_result(json),
                    "a dotted string or an array of keys");
    case ParamType::handle:
      return unless(is_tagged(json), R"(a handle, as in {"$k":"ref","id":"..."})");
    case ParamType::id:
      return unless(!json.is(Type::list) && !json.is(Type::map) && !json.is(Type::boolean), "a string or a number");
  }
  return {};
}

template <typename Items, typename Name>
std::string listed(const Items& items, Name name) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : ", ").append(std::invoke(name, item));
  return text.empty() ? "none" : text;
}

[[noreturn]] void refuse(const MethodSpec& method, std::string_view name, const std::string& cause) {
  throw RpcError(Code::invalid_params,
                 std::string(method.name) + ": the parameter '" + std::string(name.substr(0, 200)) + "' " + cause);
}

void check(const MethodSpec& method, const ParamSpec& spec, Value& json) {
  if (spec.type == ParamType::count && is_whole(json)) json = static_cast<std::int64_t>(json.as_real());
  if (const auto need = mismatch(spec.type, json); !need.empty())
    refuse(method, spec.name, "must be " + std::string(need));
  if (!spec.choices.empty() && std::ranges::find(spec.choices, json.as_string()) == spec.choices.end()) {
    refuse(method, spec.name, "must be one of: " + listed(spec.choices, std::identity{}));
  }
}

std::vector<Param> params_in(const MethodSpec& method, const Value& json) {
  check_refused(json);
  if (json.is(Type::list) && !json.as_list().items.empty()) {
    throw RpcError(Code::invalid_params, std::string(method.name) + ": parameters go by name, in an object");
  }
  std::vector<Param> given;
  if (!json.is(Type::map)) return given;
  given.reserve(json.as_map().entries.size());
  for (auto& [name, value] : json.as_map().entries) given.emplace_back(name.as_string(), std::move(value));
  return given;
}

}  // namespace

Params::Params(const MethodSpec& method, const Value& json) : Params(method, params_in(method, json)) {}

Params::Params(const MethodSpec& method, std::vector<Param> given) : given_(std::move(given)) {
  std::uint64_t seen = 0;
  for (auto param = given_.begin(); param != given_.end();) {
    const std::string_view name = param->name;
    const auto spec =
        std::ranges::find_if(method.params, [name](const ParamSpec& known) { return is_same_name(known.name, name); });
    if (spec == method.params.end())
      refuse(method, name, "is unknown; it takes: " + listed(method.params, &ParamSpec::name));
    const std::uint64_t bit = std::uint64_t{1} << static_cast<unsigned>(spec - method.params.begin());
    if ((seen & bit) != 0) refuse(method, name, "is given twice");
    seen |= bit;
    if (param->json.is_null() && spec->type != ParamType::value && !spec->required) {
      param = given_.erase(param);
      continue;
    }
    check(method, *spec, param->json);
    marks_ |= mark_of(name);
    param++->name = spec->name;
  }
  for (const ParamSpec& spec : method.params) {
    if (spec.required && (seen & 1U) == 0) refuse(method, spec.name, "is missing");
    seen >>= 1U;
  }
}

Value Params::json() const {
  std::vector<Entry> entries;
  entries.reserve(given_.size());
  for (const Param& param : given_) entries.emplace_back(param.name, param.json);
  return Value::map(std::move(entries));
}

}  // namespace koine
