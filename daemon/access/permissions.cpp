#include "daemon/access/permissions.h"

#include <algorithm>
#include <array>

#include "daemon/process/settings.h"
#include "kobject/path.h"
#include "kobject/registry/patch.h"
#include "kobject/text.h"

namespace koine {
namespace {

using Type = Value::Type;
using Steps = std::span<const Value>;

Error denial(const TokenScope& scope, const std::string& action) {
  return {Fault::denied,
          (scope.name.empty() ? "this sandbox" : "the token '" + scope.name + "'") + " may not " + action};
}

[[noreturn]] void deny(const TokenScope& scope, const std::string& action) { throw denial(scope, action); }

/// Whether the two agree as far as the shorter goes.
bool overlap(const std::vector<std::string>& granted, Steps path) {
  const auto same = [](const std::string& key, const Value& step) { return key == path_text({&step, 1}); };
  const auto [granted_end, path_end] = std::ranges::mismatch(granted, path, same);
  return granted_end == granted.end() || path_end == path.end();
}

bool covers(const TokenScope::Paths& granted, Steps path) {
  return std::ranges::any_of(granted,
                             [&](const auto& prefix) { return prefix.size() <= path.size() && overlap(prefix, path); });
}

/// Whether its `call` counts for `describe`.
bool has_calls(const TokenScope& scope) {
  const auto lists = [&](std::string_view method) { return std::ranges::count(scope.methods, method) > 0; };
  return !scope.template_name.empty() || lists("call") || lists("describe");
}

class Checker {
 public:
  explicit Checker(const TokenScope& scope) : scope_(scope) {}

  /// `place` is null where none is given, and `steps` but for a patch.
  void check(Right right, const Value* place, const Value* steps) const {
    const Path path = path_in(place);
    switch (right) {
      case Right::none:
        return;
      case Right::read:
        return need(scope_.read, "read", path);
      case Right::write:
        return need(scope_.write, "write", path);
      case Right::remove:
        return need_to_reshape(path);
      case Right::call:
        return need(scope_.call, "call", path);
      case Right::describe:
        if (path.empty() || (has_calls(scope_) && leads_to_call(path))) return;
        return need({}, "describe", path);
      case Right::subscribe:
        if (path == parse_path(modules_event)) return;
        return need(scope_.subscribe, "subscribe to", path);
      case Right::emit:
        return need(scope_.emit, "emit", path);
      case Right::patch:
        return check_patch(path, *steps);
    }
  }

 private:
  /// A tag could stand for any key, and what it stands for is not known yet.
  [[nodiscard]] Path path_in(const Value* json) const {
    if (json == nullptr) return {};
    const auto is_plain = [](const Value& step) { return step.is(Type::string) || index_in(step); };
    if (json->is(Type::map) || (json->is(Type::list) && !std::ranges::all_of(json->as_list().items, is_plain))) {
      deny(scope_, "use a path of anything but strings and indices");
    }
    return parse_path(*json);
  }

  void need(const TokenScope::Paths& granted, const char* action, Steps path) const {
    if (!covers(granted, path)) deny(scope_, action + (" '" + path_text(path).substr(0, 200) + "'"));
  }

  [[nodiscard]] bool leads_to_call(Steps path) const {
    return std::ranges::any_of(scope_.call, [&](const auto& callable) { return overlap(callable, path); });
  }

  /// Adding or removing an item of a list moves its neighbours.
  void need_to_reshape(Steps path) const {
    const bool may_be_item = !path.empty() && (index_in(path.back()) || path.back() == Value("-"));
    need(scope_.write, "write", may_be_item ? path.first(path.size() - 1) : path);
  }

  void check_patch(Steps base, const Value& steps) const {
    if (!steps.is(Type::list)) deny(scope_, "give a patch that is not a plain list of steps");
    for (const Value& step : steps.as_list().items) {
      const auto text = [&](std::string_view name) -> const std::string& {
        const Value* found = step.is(Type::map) && !step.as_map().find("$k") ? step.as_map().find(name) : nullptr;
        if (found != nullptr && found->is(Type::string)) return found->as_string();
        throw Error(Fault::invalid, "each step of the patch needs a string as " + to_text(name));
      };
      const std::string& verb = text("op");
      const Path path = parse_pointer(base, text("path"));
      if (verb == "test") {
        need(scope_.read, "read", path);
      } else if (verb == "replace") {
        need(scope_.write, "write", path);
      } else {
        need_to_reshape(path);
      }
      if (verb == "copy" || verb == "move") check_transfer(parse_pointer(base, text("from")), path, verb == "move");
    }
  }

  void check_transfer(Steps from, Steps to, bool removes) const {
    need(scope_.read, "read", from);
    if (removes) need_to_reshape(from);
    // Else any function that it can see would become one that it can call.
    if (leads_to_call(to)) deny(scope_, "copy or move anything to where it may call");
  }

  const TokenScope& scope_;
};

/// It names the parameter, so that a client knows that nothing has run, and what to leave out when it asks again.
[[noreturn]] void deny_parameter(const TokenScope& scope, const char* name, const std::string& action) {
  RpcError refusal(denial(scope, action));
  refusal.data.emplace_back("parameter", name);
  throw RpcError(refusal);
}

void check_confined_params(const TokenScope& scope, const Params& params) {
  if (params.has("workspace") && scope.template_name.empty()) {
    deny_parameter(scope, "workspace", "give the parameter 'workspace'");
  }
  for (const char* name : {"language", "target", "block"}) {
    if (params.has(name)) deny_parameter(scope, name, "give the parameter '" + std::string(name) + "'");
  }
  const std::string_view as = params.string("as", "value");
  if (as != "value" && as != "none") deny_parameter(scope, "as", "ask for a result as " + std::string(as));
  if (params.string("output", "log") != "log") deny_parameter(scope, "output", "read what scripts print");
  if (params.boolean("input", false)) deny_parameter(scope, "input", "answer what scripts ask");
}

void check_sandbox_params(const TokenScope& scope, const Params& params) {
  if (params.string("template", scope.template_name) != scope.template_name) {
    deny_parameter(scope, "template", "use any template but '" + scope.template_name + "'");
  }
  if (params.has("rights")) deny_parameter(scope, "rights", "choose the rights of a sandbox");
}

void check_timeout(const TokenScope& scope, const Params& params, std::int64_t longest_ms) {
  const std::int64_t timeout = params.count("timeout_ms", longest_ms);
  if (longest_ms > 0 && (timeout == 0 || timeout > longest_ms)) {
    deny_parameter(scope, "timeout_ms", "run for longer than " + std::to_string(longest_ms) + " ms");
  }
}

/// Leaves the keys that lead to it in `way`. Null where there is none.
const Value* find_object(const Value& value, Path& way) {
  if (value.is(Type::object) || value.is_back_reference()) return &value;
  const auto find_under = [&](const Value& key, const Value& item) -> const Value* {
    const Value* const found = find_object(item, way);
    if (found != nullptr) way.insert(way.begin(), key);
    return found;
  };
  if (value.is(Type::list)) {
    for (std::size_t index = 0; const Value& item : value.as_list().items) {
      if (const Value* found = find_under(index++, item)) return found;
    }
  } else if (value.is(Type::map)) {
    for (const auto& [key, item] : value.as_map().entries) {
      if (const Value* found = find_under(key, key)) return found;
      if (const Value* found = find_under(key, item)) return found;
    }
  }
  return nullptr;
}

std::string name_of_object(const Value& found) {
  if (found.is_back_reference()) return "a cycle";
  const KObject& object = *found.as_object();
  const std::string name = "the " + std::string(object.language()) + " " + object.type_name();
  const bool is_data = object.kind() == Kind::list || object.kind() == Kind::map;
  return is_data ? name + " (which is live, part of a cycle or nested too deeply)" : name;
}

}  // namespace

bool may_call(const Admission& admission, Steps path) {
  return admission.scope == nullptr || (has_calls(*admission.scope) && covers(admission.scope->call, path));
}

bool is_hook(Steps path, const std::function<bool(const Value& name)>& is_module) {
  constexpr std::array hooks{"on_start", "on_stop", "onStart", "onStop"};
  const auto is_named = [&](const char* hook) { return path.back() == hook; };
  return path.size() == 2 && std::ranges::any_of(hooks, is_named) && is_module(path.front());
}

bool is_guest(const Admission& admission) {
  return admission.scope != nullptr && !admission.scope->template_name.empty();
}

bool goes_to_workspace(const Permission& permission, const Params& params) {
  return permission.guests == GuestUse::own_sandboxes ||
         (permission.guests == GuestUse::by_place && (params.has("language") || params.has("target")));
}

bool is_confined(const Admission& admission, const Permission& permission, const Params& params) {
  return admission.scope != nullptr && !(is_guest(admission) && goes_to_workspace(permission, params));
}

void check_method(const Admission& admission, std::string_view method, const Permission& permission) {
  if (admission.replies_only && permission.notifies) {
    throw Error(Fault::denied, "an HTTP POST cannot hold a subscription; use a WebSocket");
  }
  const TokenScope* scope = admission.scope;
  if (scope == nullptr || permission.scoped == ScopedUse::to_come_in) return;
  if (is_guest(admission) && permission.guests != GuestUse::nothing_more) return;
  if (!admission.workspace.empty() && !is_guest(admission)) deny(*scope, "name a workspace");
  // Any token may ask what it may do.
  if (permission.right == Right::describe) return;
  const bool is_granted = permission.scoped == ScopedUse::if_listed && std::ranges::count(scope->methods, method) > 0;
  if (!is_granted && permission.scoped != ScopedUse::always) deny(*scope, "use the method " + std::string(method));
}

void check_params(const Admission& admission, const Permission& permission, const Params& params,
                  const Settings& settings) {
  if (admission.replies_only && params.string("output") == "stream") {
    throw Error(Fault::denied, "an HTTP POST cannot stream output; use \"capture\", or a WebSocket");
  }
  if (admission.replies_only && params.boolean("input", false)) {
    throw Error(Fault::denied, "an HTTP POST cannot answer a request for input; use a WebSocket");
  }
  if (admission.scope == nullptr) return;
  const TokenScope& scope = *admission.scope;
  const bool confined = is_confined(admission, permission, params);
  confined ? check_confined_params(scope, params) : check_sandbox_params(scope, params);
  check_timeout(scope, params, settings.waits.request);
  if (!confined) return;
  if (permission.scoped == ScopedUse::never) deny(scope, "use this method with no 'language' or 'target'");
  Checker(scope).check(permission.right, params.find(permission.at), params.find("patch"));
}

void check_patch(const TokenScope& scope, const Value& path, const Value& steps) {
  Checker(scope).check(Right::patch, &path, &steps);
}

void check_event(const TokenScope& scope, Right right, const std::string& name) {
  const Value place = name;
  Checker(scope).check(right, &place, nullptr);
}

void check_callback(const Admission& admission, bool is_confined) {
  if (is_confined) deny(*admission.scope, "pass a callback");
  if (admission.replies_only) throw Error(Fault::denied, "an HTTP POST cannot answer a callback; use a WebSocket");
}

void deny_entry(Steps path) {
  throw Error(Fault::denied, "a scoped token may not look inside a script's object, as '" + path_text(path) + "' does");
}

void check_plain(const Value& value, std::string_view receiver, std::string_view where, Steps base) {
  Path way;
  const Value* const found = find_object(value, way);
  if (found == nullptr) return;
  way.insert(way.begin(), base.begin(), base.end());
  std::string message = std::string(receiver) + " may not receive a handle, and so not " + name_of_object(*found);
  if (!way.empty()) message += " at '" + scrub_utf8(path_text(way).substr(0, 400)) + "'";
  throw Error(Fault::denied, message.append(" ").append(where));
}

void check_not_hook(Steps path, const std::function<bool(const Value& name)>& is_module) {
  if (!is_hook(path, is_module)) return;
  throw Error(Fault::denied, "'" + path_text(path) + "' is a module's life-cycle hook, which only the daemon calls");
}

void conceal_source(RpcError& error) {
  std::erase_if(error.data, [](const Entry& entry) { return entry.first == "cause"; });
  for (auto& [name, value] : error.data) {
    if (name == "stack") value = Value::list();
  }
}

}  // namespace koine
