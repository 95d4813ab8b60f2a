#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "kobject/activity.h"

namespace koine::peer {

/// What a message asks or tells. Both ends are of one build, so the numbers may change.
enum class Verb : std::uint8_t {
  // The methods of KObject and Distant. The first value is the object.
  get,
  set,
  has,
  remove,
  keys,
  members,
  size,
  contents,
  splice,
  portion,
  splice_if,
  edit_if,
  pass,
  call,
  construct,
  operate,
  display,
  iterate,
  iterate_async,
  next,
  close,
  when_settled,
  needs_this_thread,
  insert,
  follow,
  announce,
  depend,

  // For the link itself.
  release_object,
  release_activity,
  stop,
  stop_at_home,
  answered,
  settled,
  notice,
  unlisten,

  // For the party that has the commons and the clients.
  patch,
  listen,
  emit,
  backend,
  write,
  show,
  read_line,
  log,
  stuck,

  // For the party that has the workspace. Those of a Scope have the language as their first value.
  scopes,
  evaluate,
  check,
  names,
  definition,
  definitions,
  require,
  completions,
  read_file,
  write_file,
  move_file,
  remove_file,
  list_folder,
  set_invocation,
  stop_work,
  silence,
  limit_callbacks,
  limit_messages,
  divert_output,
  leave,
  decline_program,
  run_program,
  wind_down,
  retire,
  finalize,
};

using Values = std::vector<Value>;

struct Message {
  enum class Kind : std::uint8_t { ask, answer, tell };

  Kind kind = Kind::tell;
  Verb verb = Verb::get;
  /// Names a chain of calls, so that a call back runs on the thread that waits. Zero where it only tells.
  std::uint64_t chain = 0;
  std::shared_ptr<Activity> activity{};
  /// The sender's frame has raised the activity's stop already, and is cleaning up.
  bool told = false;
  /// The chain holds a KeptLock.
  bool keeps_lock = false;
  /// It is the work of one of the workspace's own requests, which run on one thread.
  bool own_turn = false;
  Values values{};
  std::optional<Error> error{};
  /// As `Decoder::weight`, of one that was read.
  std::size_t weight = 0;
};

template <class Enum>
  requires std::is_enum_v<Enum>
Value as_value(Enum choice) {
  return static_cast<std::int64_t>(choice);
}

/// Throws for a number outside the enumeration.
template <class Enum>
Enum choice_in(const Value& value, Enum last) {
  if (value.as_integer() < 0 || value.as_integer() > static_cast<std::int64_t>(last)) {
    throw Error(Fault::invalid, "the other process made an unknown choice");
  }
  return static_cast<Enum>(value.as_integer());
}

template <class Items>
Value as_list(const Items& items) {
  return Value::list({items.begin(), items.end()});
}

inline std::vector<std::string> texts_in(const Value& list) {
  std::vector<std::string> texts;
  for (const Value& item : list.as_list().items) texts.push_back(item.as_string());
  return texts;
}

// What may be absent travels as null, or as a list of one item.
inline Value as_value(const std::optional<Value>& value) { return value ? Value::list({*value}) : Value(); }
inline std::optional<Value> optional_in(const Value& value) {
  return value.is_null() ? std::nullopt : std::optional(value.as_list().items.at(0));
}

inline Value as_value(const std::shared_ptr<const Caller>& caller) {
  return caller ? Value::list({caller->id, caller->name, caller->user, caller->role}) : Value();
}
inline std::shared_ptr<const Caller> caller_in(const Value& value) {
  if (value.is_null()) return nullptr;
  const Values& parts = value.as_list().items;
  return std::make_shared<const Caller>(Caller{.id = parts.at(0).as_integer(),
                                               .name = parts.at(1).as_string(),
                                               .user = parts.at(2).as_string(),
                                               .role = parts.at(3).as_string()});
}

}  // namespace koine::peer
