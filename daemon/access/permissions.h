#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "daemon/access/admission.h"
#include "protocol/params.h"
#include "protocol/rpc_error.h"

namespace koine {

struct Settings;
struct TokenScope;

enum class ScopedUse : std::uint8_t {
  never,
  /// Where the token's `methods` has it.
  if_listed,
  /// It touches only the connection itself.
  always,
  /// The same, and it shows the token, so it works where the connection may do nothing else.
  to_come_in,
};

/// What a token with a `template` may do with a method, besides what ScopedUse allows.
enum class GuestUse : std::uint8_t {
  nothing_more,
  /// With `language` or `target` it goes to the token's sandbox. Else it is as if the token's `methods` had it.
  by_place,
  /// It touches only the token's own sandboxes.
  own_sandboxes,
};

enum class Right : std::uint8_t {
  none,
  read,
  write,
  /// To write what holds it too, where it may be an item of a list.
  remove,
  call,
  /// To call what is there, or something under it.
  describe,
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
  GuestUse guests = GuestUse::nothing_more;
};

constexpr Permission for_own_sandboxes{.guests = GuestUse::own_sandboxes};
constexpr Permission for_places_in_sandboxes{.guests = GuestUse::by_place};

/// For a method that a scoped token can be given.
constexpr Permission needs(Right right, std::string_view at = "path") {
  return {.scoped = ScopedUse::if_listed, .right = right, .at = at, .guests = GuestUse::by_place};
}

constexpr Permission notifying(Permission permission) {
  permission.notifies = true;
  return permission;
}

/// The event that follows a change of the modules. It has no payload, and needs no right.
inline constexpr std::string_view modules_event = "koine.modules";

/// Whether the token may call, and so describe, what is at `path`.
bool may_call(const Admission& admission, std::span<const Value> path);
/// Whether that is a module's `on_start` or `on_stop`.
bool is_hook(std::span<const Value> path, const std::function<bool(const Value& name)>& is_module);
/// Whether the token has a `template`.
bool is_guest(const Admission& admission);
/// Whether such a request is about a workspace's own code and objects, and not about the commons.
bool goes_to_workspace(const Permission& permission, const Params& params);
/// Whether it is held to plain data and the registry's own lists and maps: a scoped token's, but for those that go to
/// its sandboxes.
bool is_confined(const Admission& admission, const Permission& permission, const Params& params);

// Each throws `Fault::denied`, or its RpcError, where the admission rules something out.

/// The method, whatever its parameters.
void check_method(const Admission& admission, std::string_view method, const Permission& permission);
/// It looks at nothing in the registry.
void check_params(const Admission& admission, const Permission& permission, const Params& params,
                  const Settings& settings);
/// Passing a function of the client's.
void check_callback(const Admission& admission, bool is_confined);
/// For a confined request that would follow `path` into a script's object.
[[noreturn]] void deny_entry(std::span<const Value> path);
/// Giving `receiver` any object that `value` holds. The error names it, and its place: under `base`, and then `where`.
void check_plain(const Value& value, std::string_view receiver, std::string_view where,
                 std::span<const Value> base = {});
/// Calling what is at `path`, if that is a module's `on_start` or `on_stop`.
void check_not_hook(std::span<const Value> path, const std::function<bool(const Value& name)>& is_module);

// The same for what a sandbox asks, as plain data.
void check_patch(const TokenScope& scope, const Value& path, const Value& steps);
void check_event(const TokenScope& scope, Right right, const std::string& name);

/// For a confined request, takes out what tells of the scripts' source: stacks and causes.
void conceal_source(RpcError& error);

}  // namespace koine
