// The functions of the `koine` object for users and routes. The daemon does the work: see host/backend_call.h.
#include <algorithm>
#include <array>
#include <cmath>

#include "host/api_functions.h"
#include "host/script_host.h"
#include "kobject/copier.h"
#include "kobject/record.h"

namespace koine {
namespace {

/// PHP has one literal for an empty list and an empty map.
std::vector<Entry> members_of(const Arguments& arguments, const Value& given, std::string_view wanted) {
  const Value map = expand(given, Pass::deep);
  if (map.is(Value::Type::map)) return map.as_map().entries;
  if (!map.is_null() && map != Value::list()) arguments.refuse(wanted, map);
  return {};
}

/// A value for each of `names`. The first `positional` may come in order, and any as a keyword or in a map after those.
std::vector<Value> bind_by_name(const Arguments& arguments, std::span<const std::string_view> names,
                                std::size_t positional) {
  const Call& call = arguments.call;
  const std::string function = "koine." + std::string(arguments.usage);
  std::span<const Value> in_order = call.arguments;
  std::vector<Entry> by_name(call.keywords.begin(), call.keywords.end());
  if (in_order.size() > positional + 1) throw Error(Fault::invalid, "too many arguments for " + function);
  if (in_order.size() > positional) {
    std::ranges::move(members_of(arguments, in_order.back(), "a map of options"), std::back_inserter(by_name));
    in_order = in_order.first(positional);
  }
  std::vector<Value> bound(in_order.begin(), in_order.end());
  bound.resize(names.size());
  for (const auto& [name, value] : by_name) {
    const auto known = std::ranges::find_if(names, [&](std::string_view own) { return name == own; });
    if (known == names.end()) throw Error(Fault::invalid, function + " has no option " + to_text(name));
    Value& place = bound[known - names.begin()];
    if (!place.is_null()) throw Error(Fault::invalid, function + " was given " + to_text(name) + " twice");
    place = value;
  }
  return bound;
}

/// For a function with no options, where a last map can only stand for keywords.
std::size_t leading_scalars(const Arguments& arguments, std::size_t most) {
  const auto& given = arguments.call.arguments;
  return !given.empty() && given.back().is(Value::Type::map) ? std::min(given.size() - 1, most) : most;
}

void need_type(const Arguments& arguments, Value& given, Value::Type type, std::string_view wanted) {
  const bool is_whole =
      given.is(Value::Type::real) && std::trunc(given.as_real()) == given.as_real() && std::abs(given.as_real()) < 1e15;
  if (is_whole && type == Value::Type::integer) given = static_cast<std::int64_t>(given.as_real());
  if (!given.is(type)) arguments.refuse(wanted, given);
}

Value issue_token(const ApiContext& context, const Arguments& arguments) {
  constexpr std::array<std::string_view, 3> names{"role", "user", "ttl_ms"};
  auto bound = bind_by_name(arguments, names, leading_scalars(arguments, names.size()));
  need_type(arguments, bound[0], Value::Type::string, "a string as the role");
  need_type(arguments, bound[1], Value::Type::string, "a string as the user");
  need_type(arguments, bound[2], Value::Type::integer, "a whole number as ttl_ms");
  const Value issued =
      context.host->commons().run({.kind = BackendCall::Kind::issue_token, .arguments = std::move(bound)});
  return make_record(issued.as_map().entries);
}

Value revoke_tokens(const ApiContext& context, const Arguments& arguments) {
  constexpr std::array<std::string_view, 1> names{"user"};
  auto bound = bind_by_name(arguments, names, leading_scalars(arguments, names.size()));
  need_type(arguments, bound[0], Value::Type::string, "a string as the user");
  return context.host->commons().run({.kind = BackendCall::Kind::revoke_tokens, .arguments = std::move(bound)});
}

Value add_route(const ApiContext& context, const Arguments& arguments) {
  constexpr std::array<std::string_view, 3> names{"pattern", "fn", "public"};
  auto bound = bind_by_name(arguments, names, arguments.call.block ? 1 : 2);
  need_type(arguments, bound[0], Value::Type::string, "a string as the pattern");
  const Call with_function{.arguments = bound, .block = arguments.call.block};
  bound[1] = Ref(Arguments{with_function, arguments.usage}.function(1));
  if (!bound[2].is_null()) need_type(arguments, bound[2], Value::Type::boolean, "true or false for public");
  return context.host->commons().run(
      {.kind = BackendCall::Kind::route, .arguments = std::move(bound), .owner = context.attachments()});
}

Value make_response(const ApiContext& context, const Arguments& arguments) {
  constexpr std::array<std::string_view, 3> names{"body", "status", "headers"};
  auto bound = bind_by_name(arguments, names, 1);
  if (!bound[1].is_null()) need_type(arguments, bound[1], Value::Type::integer, "a whole number as the status");
  bound[2] = Value::map(members_of(arguments, bound[2], "a map of headers"));
  return context.host->commons().run({.kind = BackendCall::Kind::response, .arguments = std::move(bound)});
}

constexpr std::array<ApiFunction, 4> backend_table{{{"issue_token(role, user, ttl_ms)", issue_token},
                                                    {"revoke_tokens(user)", revoke_tokens},
                                                    {"route(pattern, fn, {public})", add_route},
                                                    {"response(body, {status, headers})", make_response}}};

}  // namespace

std::span<const ApiFunction> backend_functions() { return backend_table; }

}  // namespace koine
