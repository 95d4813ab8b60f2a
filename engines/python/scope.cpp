#include "engines/python/scope.h"

#include <unordered_map>

#include "engines/python/activity.h"
#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "engines/python/names.h"
#include "engines/python/native_object.h"
#include "engines/python/program.h"
#include "engines/python/top_level_watch.h"

namespace koine::python {
namespace {

constinit Glue new_globals{"lifetime", "new_globals"};
constinit Glue release_main{"main_module", "release"};
constinit Glue names_object{"top_level", "TopLevel"};
constinit Glue enter_file{"top_level", "enter_file"};
constinit Glue before_deleting{"top_level", "before_deleting"};
constinit Glue list_definitions{"top_level", "definitions"};
constinit Glue list_completions{"top_level", "completions"};
constinit Glue unbind_foreign{"top_level", "unbind_foreign"};
constinit Glue note_classes{"top_level", "note_classes"};
constinit Glue run_awaiting{"promises", "run_program"};

class PythonScope;

/// Guarded by the GIL.
auto& scopes() {
  static auto& table = *new std::unordered_map<const Workspace*, std::weak_ptr<PythonScope>>;
  return table;
}

PyRef or_none(const PyRef& object) { return object ? object : none(); }

class PythonScope final : public RememberingScope, public std::enable_shared_from_this<PythonScope> {
 public:
  explicit PythonScope(std::shared_ptr<Workspace> workspace) : workspace_(std::move(workspace)) {}

  Value evaluate(const Source& source, Pass pass) override {
    return enter([&](InPython& python) -> Value {
      const Program program = compile(python, source);
      const PyRef top = globals(python);
      if (!source.filename.empty()) enter_file(python, top, text(source.filename));
      if (program.deletes_names) before_deleting(python, top);
      if (program.classes) note_classes(python, program.classes);
      if (program.awaits()) {
        const PyRef task = run_awaiting(python, top, or_none(program.statements), or_none(program.last_expression));
        return wrap(python, task.get());
      }
      const auto run = [&](const PyRef& code) {
        return code ? PyRef::adopt(PyEval_EvalCode(code.get(), top.get(), top.get())) : none();
      };
      try {
        run(program.statements);
        const PyRef result = run(program.last_expression);
        runtime().program_failed = false;
        return from_python(python, result.get(), pass);
      } catch (const Raised&) {
        runtime().program_failed = true;
        throw;
      }
    });
  }

  void check(const Source& source) override {
    enter([&](InPython& python) { check_syntax(python, source); });
  }

  Ref names() override {
    if (const std::lock_guard lock(names_mutex_); names_) return names_;
    Ref made = enter([&](InPython& python) { return wrap(python, names_object(python, globals(python)).get()); });
    const std::lock_guard lock(names_mutex_);
    if (!names_) names_ = std::move(made);
    return names_;
  }

  std::vector<std::string> definitions() override {
    return enter([&](InPython& python) { return to_strings(python, list_definitions(python, globals(python)).get()); });
  }

  Value require(std::string_view name) override {
    static constinit Glue import_library{"top_level", "import_library"};
    return enter([&](InPython& python) {
      if (is_isolated()) globals(python);  // That adapts the interpreter to a workspace.
      return from_python(python, import_library(python, text(name)).get(), Pass::live);
    });
  }

  std::vector<std::string> completions(std::span<const std::string> path) override {
    return enter([&](InPython& python) {
      const PyRef steps = to_python(python, Value::list({path.begin(), path.end()}));
      return to_strings(python, list_completions(python, globals(python), steps).get());
    });
  }

  void close() override { alert_loop(); }

  void dissolve() override {
    {
      const std::lock_guard lock(names_mutex_);
      names_.reset();
    }
    if (!used_) return;
    enter([&](InPython& python) { drop_globals(python); }, Stops::ignored);
  }

  PyRef globals(InPython& python) {
    if (!globals_) {
      PyRef made = new_globals(python, make_name_finder(python, workspace_, weak_from_this()));
      // Another thread may have come first while that ran.
      if (!globals_) globals_.emplace(std::move(made));
      scopes()[workspace_.get()] = weak_from_this();
      used_ = true;
    }
    return PyRef::share(globals_->get());
  }

  /// Lets go of the top level and leaves it whole, as the stock interpreter does at its end.
  void abandon_globals(InPython& python) {
    if (globals_) unwatch_top_level(python, globals_->get());
    globals_.reset();
  }

 private:
  std::optional<Value> find_definition(std::string_view name) override {
    if (!used_ || name == "__loader__") return std::nullopt;
    return enter([&](InPython& python) -> std::optional<Value> {
      const PyRef top = globals(python);
      const PyRef key = import_name(python, name);
      const auto read = [&] {
        PyObject* bound = nullptr;
        checked(PyDict_GetItemRef(top.get(), key.get(), &bound));
        return PyRef::adopt_optional(bound);
      };
      const PyRef found = read();
      if (found && PyCallable_Check(found.get()) == 0) return std::nullopt;
      std::optional<Value> definition;
      if (found) definition = from_python(python, found.get(), Pass::live);
      // Converting it may have run a script.
      if ((!definition || definition->is(Value::Type::object)) && read().get() == found.get()) {
        watch_top_level(python, top.get(), shared_from_this());
        remember_definition(name, definition ? definition->as_object() : nullptr);
      }
      return definition;
    });
  }

  void drop_globals(InPython& python) {
    scopes().erase(workspace_.get());
    forget_recent_finds(python);
    if (!globals_) return;
    const Finalizing finalizing(python);
    const auto top = PyRef::share(globals_->get());
    abandon_globals(python);
    used_ = false;
    if (is_private()) release_main(python, top);
    // Where `extending.py` keeps the instances of classes that have a foreign base.
    checked(PyDict_PopString(top.get(), "__koine_halves__", nullptr));
    run_releases(python);
    if (Py_REFCNT(top.get()) == 1) return;
    // Its functions still refer to it, and only a collection can tell whether anything refers to them.
    request_collection();
    unbind_foreign(python, top);
  }

  std::shared_ptr<Workspace> workspace_;
  /// Guarded by the GIL. `used_` tells those without it that there is nothing to look at.
  std::optional<Root> globals_;
  std::atomic<bool> used_ = false;
  std::mutex names_mutex_;
  Ref names_;
};

/// That of the nearest script on this thread's stack, and failing that of the current Activity.
PyRef current_globals(InPython& python, Arguments /*arguments*/) {
  const auto as_frame = [](const PyRef& frame) { return reinterpret_cast<PyFrameObject*>(frame.get()); };
  const auto adopt_frame = [](PyFrameObject* frame) {
    return PyRef::adopt_optional(reinterpret_cast<PyObject*>(frame));
  };
  for (PyRef frame = adopt_frame(PyThreadState_GetFrame(PyThreadState_Get())); frame;
       frame = adopt_frame(PyFrame_GetBack(as_frame(frame)))) {
    auto globals = PyRef::adopt(PyFrame_GetGlobals(as_frame(frame)));
    if (workspace_of(python, globals.get()) != nullptr) return globals;
  }
  const Activity* activity = Activity::current();
  const auto found = scopes().find(activity != nullptr ? activity->workspace().get() : nullptr);
  const auto scope = found != scopes().end() ? found->second.lock() : nullptr;
  return scope ? scope->globals(python) : none();
}

/// A script gets the API of the workspace that defined it, and a library that of the current Activity.
Ref api_for_caller(InPython& python) {
  Workspace* workspace = workspace_of(python, PyEval_GetGlobals());
  return workspace != nullptr ? workspace->api() : runtime().host->api();
}

PyRef api_member(InPython& python, Arguments arguments) {
  const Value name = to_string(python, arguments[0]);
  if (!name.as_string().starts_with('_')) {
    const Ref api = api_for_caller(python);
    if (const auto member = abroad(python, [&] { return api->get(name, Access::member, Pass::live); })) {
      return to_python(python, *member);
    }
  }
  PyErr_Format(PyExc_AttributeError, "module 'koine' has no attribute %R", arguments[0]);
  throw_raised();
}

PyRef abandon_top_levels(InPython& python, Arguments /*arguments*/) {
  for (const auto& [workspace, known] : scopes()) {
    if (const auto scope = known.lock()) scope->abandon_globals(python);
  }
  forget_recent_finds(python);
  run_releases(python);
  return none();
}

}  // namespace

void define_scopes(InPython& python) {
  define_top_level_watches(python);
  define(python, "abandon_top_levels", 0, &abandon_top_levels);
  define(python, "current_globals", 0, &current_globals);
  define(python, "api_member", 1, &api_member);
  define(python, "api", 0,
         [](InPython& python, Arguments /*arguments*/) { return to_python(python, runtime().host->api()); });
}

std::shared_ptr<Scope> make_python_scope(std::shared_ptr<Workspace> workspace) {
  return std::make_shared<PythonScope>(std::move(workspace));
}

}  // namespace koine::python
