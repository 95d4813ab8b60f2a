#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "kobject/value.h"

namespace koine {

enum class ParamType : std::uint8_t {
  /// Any value, tagged ones and null included.
  value,
  string,
  boolean,
  /// An integer from 0.
  count,
  list,
  /// An object, or a tagged map.
  map,
  /// A dotted string or a list of keys.
  path,
  /// A tagged value that stands for an object.
  handle,
  /// A request's id.
  id,
};

struct ParamSpec {
  std::string_view name;
  ParamType type;
  std::string_view summary;
  bool required = false;
  /// For a string: all that it may be.
  std::vector<std::string_view> choices{};
};

/// Where a method runs.
enum class Lane : std::uint8_t {
  /// At once, on the thread that read it. It must not wait.
  control,
  /// In its workspace's turn. It needs no engine unless its place is in one.
  workspace,
  /// As `workspace`, but it waits only for its own connection's requests, and not for detached ones. It runs no script.
  overtaking,
  /// In its workspace's turn, on a thread that may enter every engine in place.
  script,
  /// As `script`, and the workspace keeps that thread from then on.
  thread_bound,
};

/// What a method makes of the name in its parameter `workspace`.
enum class Naming : std::uint8_t {
  /// It is made at first use.
  any,
  /// The method only lets go of things, so one that has ended is not made again for it.
  if_alive,
  /// It must be an isolated one.
  isolated,
  /// The method makes an isolated one, and is its first request.
  opening,
};

/// What a method's reply has to do with the writes before it, where state is stored.
enum class Storing : std::uint8_t {
  /// It waits until they are stored, and fails if they cannot be.
  needed,
  /// It waits, but goes all the same if they cannot be.
  awaited,
  ignored,
};

/// A method, declared once: this drives checking, dispatch, `rpc.discover` and the reference page.
struct MethodSpec {
  std::string_view name;
  std::string_view summary;
  Lane lane = Lane::workspace;
  std::vector<ParamSpec> params{};
  /// What comes back, in words.
  std::string_view result = "null";
  Naming naming = Naming::any;
  /// A control method that asks the kernel about isolated workspaces. That is too slow for the thread that read it.
  bool inspects_processes = false;
  Storing storing = Storing::needed;
};

/// The OpenRPC document for these methods.
Value describe_methods(const std::vector<const MethodSpec*>& methods, std::string_view version);

}  // namespace koine
