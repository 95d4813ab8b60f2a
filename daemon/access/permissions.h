#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "daemon/access/admission.h"
#include "protocol/method_spec.h"
#include "protocol/rpc_error.h"

namespace koine {

struct Settings;

enum class ScopedUse : std::uint8_t {
  never,
  /// Where the token's `methods` has it.
  if_listed,
  /// It touches only the connection itself.
  always,
  /// The same, and it shows the token, so it works where the connection may do nothing else.
  to_come_in,
};

enum class Right : std::uint8_t {
  none,
  read,
  write,
  /// To write what holds it too, where it may be an item of a list.
  remove,
  call,
  subscribe,
  emit,
  /// Whatever the steps in the parameter `patch` need.
  patch,
};

/// Who may use a method. The default closes it to scoped tokens.
struct Permission {
  ScopedUse scoped = ScopedUse::never;
  Right right = Right::none;
  /// The parameter that names the place at which the right is needed.
  std::string_view at = "path";
  /// It goes on sending notifications after its reply.
  bool notifies = false;
};

/// For a method that a scoped token can be given.
constexpr Permission needs(Right right, std::string_view at = "path") {
  return {.scoped = ScopedUse::if_listed, .right = right, .at = at};
}

constexpr Permission notifying(Permission permission) {
  permission.notifies = true;
  return permission;
}

// Each throws `Fault::denied`, or its RpcError, where the admission rules something out.

/// The method, whatever its parameters.
void check_method(const Admission& admission, std::string_view method, const Permission& permission);
/// It looks at nothing in the registry.
void check_params(const Admission& admission, const Permission& permission, const Params& params,
                  const Settings& settings);
/// Passing a function of the client's.
void check_callback(const Admission& admission);
/// Following `path` into a script's object.
void check_entry(const Admission& admission, std::span<const Value> path);
/// Receiving what `value` holds that would go as a handle.
void check_result(const Admission& admission, const Value& value);

/// For a scoped token, takes out what tells of the scripts' source: stacks and causes.
void conceal_source(const Admission& admission, RpcError& error);

}  // namespace koine
