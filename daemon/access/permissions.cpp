#include "daemon/access/permissions.h"

#include <algorithm>

#include "daemon/process/settings.h"
#include "kobject/path.h"
#include "kobject/registry/patch.h"

namespace koine {
namespace {

using Type = Value::Type;
using Steps = std::span<const Value>;

Error denial(const TokenScope& scope, const std::string& action) {
  return {Fault::denied, "the token '" + scope.name + "' may not " + action};
}

[[noreturn]] void deny(const TokenScope& scope, const std::string& action) { throw denial(scope, action); }

/// Whether the two agree as far as the shorter goes.
bool overlap(const std::vector<std::string>& granted, Steps path) {
  const auto same = [](const std::string& key, const Value& step) { return key == path_text({&step, 1}); };
  const auto [granted_end, path_end] = std::ranges::mismatch(granted, path, same);
  return granted_end == granted.end() || path_end == path.end();
}

class Checker {
 public:
  explicit Checker(const TokenScope& scope) : scope_(scope) {}

  void check(const Permission& permission, const Params& params) const {
    const Path path = path_in(params, permission.at);
    switch (permission.right) {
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
      case Right::subscribe:
        return need(scope_.subscribe, "subscribe to", path);
      case Right::emit:
        return need(scope_.emit, "emit", path);
      case Right::patch:
        return check_patch(path, *params.find("patch"));
    }
  }

 private:
  /// A tag could stand for any key, and what it stands for is not known yet.
  [[nodiscard]] Path path_in(const Params& params, std::string_view name) const {
    const Value* json = params.find(name);
    if (json == nullptr) return {};
    const auto is_plain = [](const Value& step) { return step.is(Type::string) || index_in(step); };
    if (json->is(Type::map) || (json->is(Type::list) && !std::ranges::all_of(json->as_list().items, is_plain))) {
      deny(scope_, "use a path of anything but strings and indices");
    }
    return parse_path(*json);
  }

  void need(const TokenScope::Paths& granted, const char* action, Steps path) const {
    const auto covers = [&](const auto& prefix) { return prefix.size() <= path.size() && overlap(prefix, path); };
    if (!std::ranges::any_of(granted, covers)) deny(scope_, action + (" '" + path_text(path).substr(0, 200) + "'"));
  }

  /// Adding or removing an item of a list moves its neighbours.
  void need_to_reshape(Steps path) const {
    const bool may_be_item = !path.empty() && (index_in(path.back()) || path.back() == Value("-"));
    need(scope_.write, "write", may_be_item ? path.first(path.size() - 1) : path);
  }

  void check_patch(Steps base, const Value& steps) const {
    if (!steps.is(Type::list)) deny(scope_, "take a patch from an earlier result");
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
    if (std::ranges::any_of(scope_.call, [&](const auto& callable) { return overlap(callable, to); })) {
      deny(scope_, "copy or move anything to where it may call");
    }
  }

  const TokenScope& scope_;
};

/// It names the parameter, so that a client knows that nothing has run, and what to leave out when it asks again.
[[noreturn]] void deny_parameter(const TokenScope& scope, const char* name, const std::string& action) {
  RpcError refusal(denial(scope, action));
  refusal.data.emplace_back("parameter", name);
  throw RpcError(refusal);
}

void check_script_params(const TokenScope& scope, const Params& params, std::int64_t longest_ms) {
  for (const char* name : {"workspace", "language", "target", "block"}) {
    if (params.has(name)) deny_parameter(scope, name, "give the parameter '" + std::string(name) + "'");
  }
  const std::string_view as = params.string("as", "value");
  if (as != "value" && as != "none") deny_parameter(scope, "as", "ask for a result as " + std::string(as));
  if (params.string("output", "log") != "log") deny_parameter(scope, "output", "read what scripts print");
  const std::int64_t timeout = params.count("timeout_ms", longest_ms);
  if (longest_ms > 0 && (timeout == 0 || timeout > longest_ms)) {
    deny_parameter(scope, "timeout_ms", "run for longer than " + std::to_string(longest_ms) + " ms");
  }
}

}  // namespace

void check_method(const Admission& admission, std::string_view method, const Permission& permission) {
  if (admission.replies_only && permission.notifies) {
    throw Error(Fault::denied, "an HTTP POST cannot hold a subscription; use a WebSocket");
  }
  const TokenScope* scope = admission.scope;
  if (scope == nullptr || permission.scoped == ScopedUse::to_come_in) return;
  if (!admission.workspace.empty()) deny(*scope, "name a workspace");
  const bool is_granted = permission.scoped == ScopedUse::if_listed && std::ranges::count(scope->methods, method) > 0;
  if (!is_granted && permission.scoped != ScopedUse::always) deny(*scope, "use the method " + std::string(method));
}

void check_params(const Admission& admission, const Permission& permission, const Params& params,
                  const Settings& settings) {
  if (admission.replies_only && params.string("output") == "stream") {
    throw Error(Fault::denied, "an HTTP POST cannot stream output; use \"capture\", or a WebSocket");
  }
  if (admission.scope == nullptr) return;
  check_script_params(*admission.scope, params, settings.waits.request);
  Checker(*admission.scope).check(permission, params);
}

void check_callback(const Admission& admission) {
  if (admission.scope != nullptr) deny(*admission.scope, "pass a callback");
  if (admission.replies_only) throw Error(Fault::denied, "an HTTP POST cannot answer a callback; use a WebSocket");
}

void check_entry(const Admission& admission, Steps path) {
  if (admission.scope == nullptr) return;
  throw Error(Fault::denied, "a scoped token may not look inside a script's object, as '" + path_text(path) + "' does");
}

void check_result(const Admission& admission, const Value& value) {
  if (admission.scope == nullptr) return;
  if (value.is(Type::object) || value.is_back_reference()) {
    throw Error(Fault::denied, "a scoped token may not receive a handle, and this value holds a script's object");
  }
  if (value.is(Type::list)) {
    for (const Value& item : value.as_list().items) check_result(admission, item);
  } else if (value.is(Type::map)) {
    for (const auto& [key, item] : value.as_map().entries) {
      check_result(admission, key);
      check_result(admission, item);
    }
  }
}

void conceal_source(const Admission& admission, RpcError& error) {
  if (admission.scope == nullptr) return;
  std::erase_if(error.data, [](const Entry& entry) { return entry.first == "cause"; });
  for (auto& [name, value] : error.data) {
    if (name == "stack") value = Value::list();
  }
}

}  // namespace koine
