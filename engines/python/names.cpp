#include "engines/python/names.h"

#include <opcode.h>

#include <algorithm>

#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "engines/python/proxy.h"

namespace koine::python {
namespace {

struct Owner {
  std::shared_ptr<Workspace> workspace;
  std::weak_ptr<RememberingScope> scope;
};

/// A dict only so that native code which takes that for granted is safe. It holds no items.
struct NameFinder {
  PyDictObject head;
  Owner* owner;
};

constinit Glue finder_class{"top_level", "Builtins"};

/// The slot of a code object that holds the global names it reads and may not find.
Py_ssize_t wanted_names_slot = -1;

Owner*& owner_in(PyObject* finder) { return reinterpret_cast<NameFinder*>(finder)->owner; }

/// A bare name that was used lately, whose proxy is held so that the next use need not make it again.
struct RecentFind {
  PyRef proxy;
  // Set only where that use need not look for it either, for as long as the edition lasts.
  PyRef finder{};
  PyRef name{};
  std::uint32_t edition = 0;
};

/// How often `builtins` has gained names, each of which may hide another language's. Guarded by the GIL.
std::uint32_t gains_of_builtins = 0;

int on_change_of_builtins(PyDict_WatchEvent event, PyObject* /*builtins*/, PyObject* /*key*/, PyObject* /*value*/) {
  if (event == PyDict_EVENT_ADDED || event == PyDict_EVENT_CLONED) ++gains_of_builtins;
  return 0;
}

std::uint32_t edition_of_names() { return RememberingScope::edition() + gains_of_builtins; }

/// Guarded by the GIL.
auto& recent_finds() {
  static auto& finds = *new std::array<RecentFind, 64>;
  return finds;
}

/// The names in code are interned, so an address will do.
RecentFind& recent_find_for(PyObject* name) {
  return recent_finds()[reinterpret_cast<std::uintptr_t>(name) / sizeof(PyObject) % recent_finds().size()];
}

/// Its proxy is null where no other language has the name.
RecentFind find_foreign(InPython& python, PyObject* finder, PyObject* name) {
  const Owner* const owner = owner_in(finder);
  if (owner == nullptr || !PyUnicode_Check(name)) return {};
  const std::string wanted = to_string(python, name);
  if (wanted.starts_with("__") && wanted.ends_with("__")) return {};
  if (in_forked_child()) {
    PyErr_Format(PyExc_NameError, "name %R is not defined, and a forked child cannot reach other languages", name);
    throw_raised();
  }
  const auto scope = owner->scope.lock();
  if (!scope) return {};
  const std::uint32_t edition = edition_of_names();
  if (const Ref known = scope->recall_foreign(wanted)) {
    return {.proxy = to_python(python, known),
            .finder = PyRef::share(finder),
            .name = PyRef::share(name),
            .edition = edition};
  }
  const auto found = abroad(python, [&] { return owner->workspace->find_name(wanted, *scope); });
  return {.proxy = found ? to_python(python, *found) : PyRef()};
}

PyObject* find_name(PyObject* self, PyObject* name) {
  RecentFind& recent = recent_find_for(name);
  if (recent.name.get() == name && recent.finder.get() == self && recent.edition == edition_of_names() &&
      !in_forked_child()) {
    return Py_NewRef(recent.proxy.get());
  }
  PyObject* built_in = nullptr;
  if (PyDict_GetItemRef(runtime().builtins, name, &built_in) != 0) return built_in;
  return from_script([&](InPython& python) {
    RecentFind found = find_foreign(python, self, name);
    PyRef proxy = found.proxy;
    if (proxy) {
      std::swap(recent, found);  // Dropping the old one may run a script.
    } else {
      PyErr_SetObject(PyExc_KeyError, name);
    }
    return proxy;
  });
}

bool is_finder(PyObject* object) {
  const PyMappingMethods* mapping = Py_TYPE(object)->tp_as_mapping;
  return mapping != nullptr && mapping->mp_subscript == &find_name;
}

void deallocate_names(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  delete std::exchange(owner_in(self), nullptr);
  PyDict_Type.tp_dealloc(self);
  Py_DECREF(type);
}

PyCodeObject* as_code(PyObject* code) { return reinterpret_cast<PyCodeObject*>(code); }

/// Adds to the set `names` those that the instructions in `opcodes` use.
void collect_names(PyObject* code, std::initializer_list<int> opcodes, PyObject* names) {
  const auto bytecode = PyRef::adopt(PyCode_GetCode(as_code(code)));
  const std::span bytes(reinterpret_cast<const unsigned char*>(PyBytes_AS_STRING(bytecode.get())),
                        static_cast<std::size_t>(PyBytes_GET_SIZE(bytecode.get())));
  unsigned argument = 0;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    const int opcode = bytes[at];
    argument = argument << 8U | bytes[at + 1];
    if (opcode == EXTENDED_ARG) continue;
    if (std::ranges::find(opcodes, opcode) != opcodes.end()) {
      const unsigned index = opcode == LOAD_GLOBAL ? argument >> 1U : argument;
      checked(PySet_Add(names, PyTuple_GET_ITEM(as_code(code)->co_names, index)));
    }
    argument = 0;
  }
}

template <class Visitor>
void for_each_nested(PyObject* code, const Visitor& visit) {
  for (PyObject* constant : items_of(as_code(code)->co_consts)) {
    if (!PyCode_Check(constant)) continue;
    visit(constant);
    for_each_nested(constant, visit);
  }
}

/// Borrowed from `code`.
PyObject* record_wanted_names(PyObject* code, PyObject* declared) {
  auto names = PyRef::adopt(PySet_New(nullptr));
  collect_names(code, {LOAD_GLOBAL, LOAD_FROM_DICT_OR_GLOBALS}, names.get());
  if (declared != nullptr) names = PyRef::adopt(PyNumber_Subtract(names.get(), declared));
  auto wanted = PyRef::adopt(PySequence_Tuple(names.get()));
  checked(PyUnstable_Code_SetExtra(code, wanted_names_slot, wanted.get()));
  return wanted.release();
}

bool needs_finder(const PyFunctionObject& function) {
  if ((as_code(function.func_code)->co_flags & CO_OPTIMIZED) == 0) return true;
  void* recorded = nullptr;
  checked(PyUnstable_Code_GetExtra(function.func_code, wanted_names_slot, &recorded));
  PyObject* wanted =
      recorded != nullptr ? static_cast<PyObject*>(recorded) : record_wanted_names(function.func_code, nullptr);
  return std::ranges::any_of(items_of(wanted), [&](PyObject* name) {
    return PyDict_Contains(runtime().builtins, name) != 1 && PyDict_Contains(function.func_globals, name) != 1;
  });
}

int on_function_event(PyFunction_WatchEvent event, PyFunctionObject* function, PyObject* /*new_value*/) {
  if (event != PyFunction_EVENT_CREATE || !is_finder(function->func_builtins)) return 0;
  return from_script([&](InPython& /*python*/) {
    if (!needs_finder(*function)) Py_SETREF(function->func_builtins, Py_NewRef(runtime().builtins));
  });
}

PyObject* finder_in(PyObject* globals) {
  static PyObject* const key = PyUnicode_InternFromString("__builtins__");
  PyObject* found = globals != nullptr && PyDict_Check(globals) ? PyDict_GetItem(globals, key) : nullptr;
  return found != nullptr && is_finder(found) ? found : nullptr;
}

PyRef restore_finder(InPython& /*python*/, Arguments arguments) {
  if (!PyFunction_Check(arguments[0])) return none();
  auto* function = reinterpret_cast<PyFunctionObject*>(arguments[0]);
  PyObject* finder = finder_in(function->func_globals);
  if (finder != nullptr && function->func_builtins == runtime().builtins) {
    Py_SETREF(function->func_builtins, Py_NewRef(finder));
  }
  return none();
}

}  // namespace

void define_names(InPython& python) {
  checked(PyDict_Watch(checked(PyDict_AddWatcher(&on_change_of_builtins)), runtime().builtins));
  std::array slots{slot(Py_mp_subscript, &find_name), slot(Py_tp_dealloc, &deallocate_names), PyType_Slot{}};
  define_type(python,
              {.name = "koine.NameFinder",
               .basicsize = sizeof(NameFinder),
               .flags = Py_TPFLAGS_BASETYPE,
               .slots = slots.data()},
              as_object(&PyDict_Type));
  wanted_names_slot = checked(PyUnstable_Eval_RequestCodeExtraIndex([](void* names) { Py_XDECREF(names); }));
  checked(PyFunction_AddWatcher(&on_function_event));
  define(python, "restore_finder", 1, &restore_finder);
}

PyRef make_name_finder(InPython& python, std::shared_ptr<Workspace> workspace, std::weak_ptr<RememberingScope> scope) {
  PyRef finder = finder_class(python);
  owner_in(finder.get()) = new Owner{.workspace = std::move(workspace), .scope = std::move(scope)};
  return finder;
}

void forget_recent_finds(InPython& python) {
  forget_latest_methods(python);
  for (RecentFind& recent : recent_finds()) std::ignore = std::exchange(recent, {});
}

Workspace* workspace_of(InPython& /*python*/, PyObject* globals) {
  PyObject* finder = finder_in(globals);
  return finder != nullptr && owner_in(finder) != nullptr ? owner_in(finder)->workspace.get() : nullptr;
}

void note_declarations(InPython& /*python*/, PyObject* code) {
  const auto is_code = [](PyObject* constant) { return PyCode_Check(constant); };
  if (std::ranges::none_of(items_of(as_code(code)->co_consts), is_code)) return;
  const auto declared = PyRef::adopt(PySet_New(nullptr));
  collect_names(code, {STORE_NAME, STORE_GLOBAL}, declared.get());
  for_each_nested(code, [&](PyObject* nested) { collect_names(nested, {STORE_GLOBAL}, declared.get()); });
  for_each_nested(code, [&](PyObject* nested) { record_wanted_names(nested, declared.get()); });
}

}  // namespace koine::python
