#include "daemon/script/api.h"

#include <algorithm>
#include <array>

#include "daemon/host/runtime.h"
#include "daemon/host/script_workspace.h"
#include "kobject/copier.h"
#include "kobject/log.h"
#include "kobject/native_function.h"

namespace koine {
namespace {

struct Context {
  Runtime* runtime;
  /// Empty for libraries.
  std::optional<std::weak_ptr<ScriptWorkspace>> home;

  [[nodiscard]] std::shared_ptr<ScriptWorkspace> workspace() const {
    auto found = home ? home->lock() : ScriptWorkspace::current();
    if (!found) throw Error(Fault::not_found, "this code runs for no workspace, or for one that has ended");
    return found;
  }
};

const Value& argument(const Call& call, std::size_t index, std::string_view usage) {
  if (index >= call.arguments.size()) throw Error(Fault::invalid, "too few arguments for " + std::string(usage));
  return call.arguments[index];
}

const std::string& text_argument(const Call& call, std::size_t index, std::string_view usage) {
  const Value& value = argument(call, index, usage);
  if (!value.is(Value::Type::string)) {
    throw Error(Fault::invalid, std::string(usage) + " takes a string, not " + std::string(describe(value.type())));
  }
  return value.as_string();
}

Value eval(const Context& context, const Call& call) {
  constexpr std::string_view usage = "koine.eval(language, code)";
  return context.workspace()
      ->scope(text_argument(call, 0, usage))
      ->evaluate({.code = text_argument(call, 1, usage)}, Pass::copy);
}

Value require(const Context& context, const Call& call) {
  constexpr std::string_view usage = "koine.require(language, name)";
  return context.workspace()->scope(text_argument(call, 0, usage))->require(text_argument(call, 1, usage));
}

Value copy(const Context&, const Call& call) {
  const Value& value = argument(call, 0, "koine.copy(value)");
  return expand(value.is_pinned() ? Value(value.as_object()) : value, Pass::deep);
}

Value wait(const Context&, const Call& call) { return wait_for(argument(call, 0, "koine.wait(promise)"), Pass::copy); }

Value collect(const Context& context, const Call&) {
  // What one heap lets go of may be all that held an object in another.
  const auto& engines = context.runtime->engines().all();
  for (std::size_t round = 0; round < engines.size(); ++round) {
    for (Engine* engine : engines) engine->collect();
  }
  return {};
}

struct Function {
  std::string_view name;
  Value (*body)(const Context&, const Call&);
  bool live_arguments = false;
};

constexpr std::array<Function, 5> functions{
    {{"eval", eval}, {"require", require}, {"copy", copy, true}, {"wait", wait}, {"collect", collect}}};
constexpr std::array<std::string_view, 5> properties{"shared", "log", "caller", "args", "env"};
constexpr std::array<std::string_view, 6> log_levels{"trace", "debug", "info", "warn", "error", "critical"};

class Log final : public KObject {
 public:
  Log() : KObject("koine", "Log", {}) {}

  std::optional<Value> get(const Value& key, Access, Pass pass) override {
    const auto* const level = std::ranges::find_if(log_levels, [&](std::string_view name) { return key == name; });
    if (level == log_levels.end()) return std::nullopt;
    return pass_on(native_function(std::string(*level),
                                   [level](const Call& call) {
                                     const Value& text = argument(call, 0, "koine.log");
                                     log(static_cast<LogLevel>(level - log_levels.begin()),
                                         text.is(Value::Type::string) ? text.as_string() : to_text(text));
                                     return Value();
                                   }),
                   pass);
  }

  std::vector<Value> keys() override { return {log_levels.begin(), log_levels.end()}; }
};

class Api final : public KObject {
 public:
  explicit Api(Context context) : KObject("koine", "Koine", {}), context_(std::move(context)) {}

  std::optional<Value> get(const Value& key, Access, Pass pass) override {
    auto found = key.is(Value::Type::string) ? member(key.as_string()) : std::nullopt;
    return found ? std::optional(pass_on(*found, pass)) : std::nullopt;
  }

  std::vector<Value> keys() override {
    std::vector<Value> names(properties.begin(), properties.end());
    for (const Function& function : functions) names.emplace_back(function.name);
    for (const Engine* engine : context_.runtime->engines().all()) names.emplace_back(engine->info().name);
    return names;
  }

 private:
  [[nodiscard]] std::optional<Value> member(const std::string& name) const {
    if (const auto* function = std::ranges::find(functions, name, &Function::name); function != functions.end()) {
      return native_function(
          name, [context = context_, function](const Call& call) { return function->body(context, call); },
          function->live_arguments);
    }
    for (const Engine* engine : context_.runtime->engines().all()) {
      if (engine->info().name == name) return context_.workspace()->scope(name)->names();
    }
    if (name == "shared") return context_.runtime->registry();
    if (name == "log") return std::make_shared<Log>();
    if (name == "args") return context_.workspace()->invocation().args;
    if (name == "env") return context_.workspace()->invocation().env;
    if (name != "caller") return std::nullopt;
    const Activity* activity = Activity::current();
    if (activity == nullptr || !activity->caller()) return Value();
    const Caller& caller = *activity->caller();
    return Value::map({{"id", caller.id}, {"name", caller.name.empty() ? Value() : caller.name}});
  }

  Context context_;
};

}  // namespace

Ref make_api(Runtime& runtime, std::weak_ptr<ScriptWorkspace> workspace) {
  return std::make_shared<Api>(Context{.runtime = &runtime, .home = std::move(workspace)});
}

Ref make_library_api(Runtime& runtime) { return std::make_shared<Api>(Context{.runtime = &runtime}); }

}  // namespace koine
