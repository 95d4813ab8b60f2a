#include "host/api.h"

#include <algorithm>
#include <array>

#include "host/api_functions.h"
#include "host/local_workspace.h"
#include "host/script_host.h"
#include "kobject/copier.h"
#include "kobject/literal.h"
#include "kobject/log.h"
#include "kobject/native_function.h"
#include "kobject/record.h"

namespace koine {
namespace {

Value eval(const ApiContext& context, const Arguments& arguments) {
  return context.workspace()->scope(arguments.text(0))->evaluate({.code = arguments.text(1)}, Pass::copy);
}

Value require(const ApiContext& context, const Arguments& arguments) {
  return context.workspace()->scope(arguments.text(0))->require(arguments.text(1));
}

Value copy(const ApiContext&, const Arguments& arguments) {
  const Value& value = arguments.at(0);
  return expand(value.is_pinned() ? Value(value.as_object()) : value, Pass::deep);
}

Value wait(const ApiContext&, const Arguments& arguments) { return wait_for(arguments.at(0), Pass::copy); }

Value collect(const ApiContext& context, const Arguments&) {
  context.host->collect();
  return {};
}

const std::vector<ApiFunction> functions = [] {
  std::vector<ApiFunction> all{{"eval(language, code)", eval},
                               {"require(language, name)", require},
                               {"copy(value)", copy, true},
                               {"wait(promise)", wait},
                               {"collect()", collect}};
  std::ranges::copy(live_functions(), std::back_inserter(all));
  std::ranges::copy(syntax_functions(), std::back_inserter(all));
  std::ranges::copy(backend_functions(), std::back_inserter(all));
  return all;
}();
constexpr std::array<std::string_view, 6> properties{"shared", "log", "caller", "args", "env", "undefined"};
constexpr std::array<std::string_view, 6> log_levels{"trace", "debug", "info", "warn", "error", "critical"};

class Log final : public KObject {
 public:
  Log() : KObject("koine", "Log", {}) {}

  std::optional<Value> get(const Value& key, Access, Pass pass) override {
    const auto* const level = std::ranges::find_if(log_levels, [&](std::string_view name) { return key == name; });
    if (level == log_levels.end()) return std::nullopt;
    return pass_on(native_function(std::string(*level),
                                   [level](const Call& call) {
                                     const Value& text = Arguments{call, "log.info(text)"}.at(0);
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
  explicit Api(ApiContext context) : KObject("koine", "Koine", {}), context_(std::move(context)) {}

  std::optional<Value> get(const Value& key, Access, Pass pass) override {
    auto found = key.is(Value::Type::string) ? member(key.as_string()) : std::nullopt;
    return found ? std::optional(pass_on(*found, pass)) : std::nullopt;
  }

  std::vector<Value> keys() override {
    std::vector<Value> names(properties.begin(), properties.end());
    for (const ApiFunction& function : functions) names.emplace_back(function.name());
    for (const Engine* engine : context_.host->engines().all()) names.emplace_back(engine->info().name);
    return names;
  }

 private:
  [[nodiscard]] std::optional<Value> member(const std::string& name) const {
    if (const auto function = std::ranges::find(functions, name, &ApiFunction::name); function != functions.end()) {
      return native_function(
          name,
          [context = context_, function](const Call& call) { return function->body(context, {call, function->usage}); },
          function->live_arguments);
    }
    for (const Engine* engine : context_.host->engines().all()) {
      if (engine->info().name == name) return context_.workspace()->scope(name)->names();
    }
    if (name == "shared") return context_.host->registry();
    if (name == "undefined") return make_literal(Value().in_form(Form::undefined));
    if (name == "log") return std::make_shared<Log>();
    if (name == "args") return context_.workspace()->invocation().args;
    if (name == "env") return context_.workspace()->invocation().env;
    if (name != "caller") return std::nullopt;
    const Activity* activity = Activity::current();
    if (activity == nullptr || !activity->caller()) return Value();
    return describe_caller(*activity->caller());
  }

  ApiContext context_;
};

}  // namespace

Value describe_caller(const Caller& caller) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Value() : text; };
  return make_record({{"id", caller.id},
                      {"name", or_null(caller.name)},
                      {"user", or_null(caller.user)},
                      {"role", or_null(caller.role)}});
}

Ref make_api(ScriptHost& host, std::weak_ptr<LocalWorkspace> workspace) {
  return std::make_shared<Api>(ApiContext{.host = &host, .home = std::move(workspace)});
}

Ref make_library_api(ScriptHost& host) { return std::make_shared<Api>(ApiContext{.host = &host}); }

}  // namespace koine
