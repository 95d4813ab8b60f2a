#include "engines/python/sources.h"

#include "engines/python/runtime.h"

namespace koine::python {
namespace {

/// The slot of a code object that holds its program's text.
Py_ssize_t source_slot = -1;

void attach_text(PyObject* code, const PyRef& source, PyRef& classes) {
  checked(PyUnstable_Code_SetExtra(code, source_slot, Py_NewRef(source.get())));
  for (PyObject* constant : items_of(reinterpret_cast<PyCodeObject*>(code)->co_consts)) {
    if (!PyCode_Check(constant)) continue;
    if ((reinterpret_cast<PyCodeObject*>(constant)->co_flags & CO_OPTIMIZED) == 0) {
      if (!classes) classes = PyRef::adopt(PyList_New(0));
      checked(PyList_Append(classes.get(), constant));
    }
    attach_text(constant, source, classes);
  }
}

}  // namespace

void define_sources(InPython& python) {
  source_slot = checked(PyUnstable_Eval_RequestCodeExtraIndex([](void* source) { Py_XDECREF(source); }));
  define(python, "source_of", 1, [](InPython& /*python*/, Arguments arguments) {
    void* source = nullptr;
    if (PyCode_Check(arguments[0])) checked(PyUnstable_Code_GetExtra(arguments[0], source_slot, &source));
    return source != nullptr ? PyRef::share(static_cast<PyObject*>(source)) : none();
  });
}

void attach_source(InPython& /*python*/, PyObject* code, std::string_view source, PyRef& classes) {
  if (code != nullptr) attach_text(code, text(source), classes);
}

}  // namespace koine::python
