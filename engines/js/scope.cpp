#include "engines/js/scope.h"

#include "engines/common/input.h"
#include "engines/js/activity.h"
#include "engines/js/convert.h"
#include "engines/js/crossing.h"
#include "engines/js/native_object.h"
#include "engines/js/natives.h"
#include "kobject/remembering_scope.h"

namespace koine::js {
namespace {

/// The way from the glue's half of a scope back to its workspace.
struct Link final : Attachment {
  Link(std::shared_ptr<Workspace> its_workspace, std::weak_ptr<RememberingScope> its_scope)
      : workspace(std::move(its_workspace)), scope(std::move(its_scope)) {}

  std::shared_ptr<Workspace> workspace;
  std::weak_ptr<RememberingScope> scope;
};

class JsScope final : public RememberingScope, public std::enable_shared_from_this<JsScope> {
 public:
  explicit JsScope(std::shared_ptr<Workspace> workspace) : workspace_(std::move(workspace)) {}

  Value evaluate(const Source& source, Pass pass) override {
    runtime().loop.end_rest();
    const bool nested = EngineEntry::current() != nullptr;
    Value result = enter([&](InJs& js) {
      Handle value = js.glue("evaluate", half(js), js.string(source.code), js.string(source.filename));
      if (!nested && client_gives_input()) {
        value = js.glue("outlastInput", value, js.boolean(!source.filename.empty()));
      }
      return from_js(js, value, pass);
    });
    const bool is_promise = result.is(Value::Type::object) && result.as_object()->kind() == Kind::promise;
    if (!nested && !is_promise) runtime().loop.let_jobs_run();
    return result;
  }

  void check(const Source& source) override {
    enter([&](InJs& js) { js.invoke(half(js), "check", js.string(source.code), js.string(source.filename)); });
  }

  Ref names() override {
    if (has_names_) return names_;
    return enter([&](InJs& js) {
      const Ref names = wrap(js, js.member(half(js), "view"));
      if (!has_names_) names_ = names;
      has_names_ = true;
      return names_;
    });
  }

  std::vector<std::string> definitions() override {
    if (!has_half_) return {};
    return enter([&](InJs& js) { return strings_from_js(js, js.invoke(half(js), "definitions")); });
  }

  Value require(std::string_view name) override {
    const Value library =
        enter([&](InJs& js) { return from_js(js, js.invoke(half(js), "load", js.string(name)), Pass::live); });
    return wait_for(library, Pass::live);
  }

  std::vector<std::string> completions(std::span<const std::string> path) override {
    return enter([&](InJs& js) {
      return strings_from_js(js, js.glue("completions", half(js), to_js(js, Value::list({path.begin(), path.end()}))));
    });
  }

  void close() override { post("close"); }
  void dissolve() override { post("dissolve"); }

 private:
  std::optional<Value> find_definition(std::string_view name) override {
    if (!has_half_) return std::nullopt;
    return enter([&](InJs& js) -> std::optional<Value> {
      const Handle key = js.string(name, v8::NewStringType::kInternalized);
      const Handle found = js.glue("definition", half(js), key);
      Ref function = found->IsUndefined() ? nullptr : wrap(js, found);
      if (js.glue("followDefinition", half(js), key, found)->IsTrue()) {
        remember_definition(name, function);
      } else if (function) {
        keep_for_next_read(js, function);
      }
      if (!function) return std::nullopt;
      return function;
    });
  }

  Handle half(InJs& js) {
    if (!has_half_) {
      const Handle link = Attachment::attach(js, std::make_unique<Link>(workspace_, weak_from_this()));
      const auto id = static_cast<double>(reinterpret_cast<std::uintptr_t>(workspace_.get()));
      half_ = wrap(js, js.glue("makeScope", link, js.number(id)));
      has_half_ = true;
    }
    return static_cast<const JsObject&>(*half_).value(js);
  }

  /// The end of a workspace must not wait for a script that spins in another.
  void post(const char* method) const {
    if (has_half_) runtime().loop.post([half = half_, method](InJs& js) { js.invoke(to_js(js, half), method); });
  }

  std::shared_ptr<Workspace> workspace_;
  // Each is set once, with the lock, before its flag.
  Ref half_;
  std::atomic<bool> has_half_ = false;
  Ref names_;
  std::atomic<bool> has_names_ = false;
};

/// compile(code, filename, referrer) runs a script in the global scope. V8 keeps the compiled form of a source that it
/// has seen. The referrer is a symbol, by which Node finds the handler of the script's `import()`.
Handle compile(InJs& js, const Arguments& arguments) {
  // The layout of HostDefinedOptions in Node's module_wrap.h.
  constexpr int referrer_index = 8;
  const auto options = v8::PrimitiveArray::New(js.isolate(), referrer_index + 1);
  options->Set(js.isolate(), referrer_index, arguments[2].As<v8::Symbol>());
  // Node marks no script as opaque, so the mark tells these functions from its libraries'.
  const v8::ScriptOrigin origin(arguments[1], 0, 0, false, -1, {}, true, false, false, options);
  v8::ScriptCompiler::Source source(arguments[0].As<v8::String>(), origin);
  return check(check(v8::ScriptCompiler::Compile(js.context(), &source))->Run(js.context()));
}

Handle current_entry(InJs& js, const Arguments& /*arguments*/) {
  return js.number(static_cast<double>(reinterpret_cast<std::uintptr_t>(EngineEntry::current())));
}

Handle find_name(InJs& js, const Arguments& arguments) {
  const Link& link = *Attachment::of<Link>(js, arguments[0]);
  const std::string name = js.text(arguments[1]);
  const auto find = [&]() -> std::optional<Value> {
    const auto scope = link.scope.lock();
    return scope ? link.workspace->find_name(name, *scope) : std::nullopt;
  };
  const auto found = abroad(js, find, CallAbroad::Reason::aside);
  return found ? to_js(js, *found) : js.missing();
}

Handle recall_name(InJs& js, const Arguments& arguments) {
  const auto scope = Attachment::of<Link>(js, arguments[0])->scope.lock();
  const Ref known = scope ? scope->recall_foreign(js.text(arguments[1])) : nullptr;
  return known ? to_js(js, known) : js.missing();
}

Handle forget_definitions(InJs& js, const Arguments& arguments) {
  if (const auto scope = Attachment::of<Link>(js, arguments[0])->scope.lock()) scope->forget_definitions();
  return js.undefined();
}

Handle workspace_api(InJs& js, const Arguments& arguments) {
  return to_js(js, Attachment::of<Link>(js, arguments[0])->workspace->api());
}

Handle begin_activity(InJs& js, const Arguments& arguments) {
  CarriedActivity::make_current(js, std::make_shared<Activity>(Attachment::of<Link>(js, arguments[0])->workspace));
  return CarriedActivity::current(js)->holder(js);
}

}  // namespace

std::shared_ptr<Scope> make_scope(std::shared_ptr<Workspace> workspace) {
  return std::make_shared<JsScope>(std::move(workspace));
}

void add_scope_natives(Natives& natives) {
  natives.add<begin_activity>("beginActivity");
  natives.add<compile>("compile");
  natives.add<current_entry>("currentEntry");
  natives.share("editionOfNames", const_cast<std::atomic<std::uint32_t>&>(RememberingScope::edition()));
  natives.add<find_name>("findName");
  natives.add<forget_definitions>("forgetDefinitions");
  natives.add<recall_name>("recallName");
  natives.add<workspace_api>("workspaceApi");
}

}  // namespace koine::js
