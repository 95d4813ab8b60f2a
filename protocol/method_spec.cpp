#include "protocol/method_spec.h"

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

}  // namespace

Params::Params(const MethodSpec& method, Value json) {
  check_refused(json);
  if (json.is(Type::list) && !json.as_list().items.empty()) {
    throw RpcError(Code::invalid_params, std::string(method.name) + ": parameters go by name, in an object");
  }
  std::uint64_t seen = 0;
  std::uint64_t given = 0;
  if (json.is(Type::map)) {
    auto& entries = json.as_map().entries;
    for (auto entry = entries.begin(); entry != entries.end();) {
      const std::string_view name = entry->first.as_string();
      const auto spec = std::ranges::find(method.params, name, &ParamSpec::name);
      if (spec == method.params.end())
        refuse(method, name, "is unknown; it takes: " + listed(method.params, &ParamSpec::name));
      const std::uint64_t bit = std::uint64_t{1} << static_cast<unsigned>(spec - method.params.begin());
      if ((seen & bit) != 0) refuse(method, name, "is given twice");
      seen |= bit;
      if (entry->second.is_null() && spec->type != ParamType::value && !spec->required) {
        entry = entries.erase(entry);
        continue;
      }
      check(method, *spec, entry->second);
      given |= bit;
      marks_ |= mark_of(name);
      ++entry;
    }
    json_ = std::move(json);
  }
  for (const ParamSpec& spec : method.params) {
    if (spec.required && (given & 1U) == 0) refuse(method, spec.name, "is missing");
    given >>= 1U;
  }
}

}  // namespace koine
