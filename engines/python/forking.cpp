#include "engines/python/forking.h"

#include <unistd.h>

#include <cerrno>

#include "engines/python/crossing.h"

namespace koine::python {
namespace {

PyRef environment(InPython& /*python*/, Arguments /*arguments*/) {
  auto entries = PyRef::adopt(PyList_New(0));
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    checked(PyList_Append(entries.get(), PyRef::adopt(PyBytes_FromString(*entry)).get()));
  }
  return entries;
}

PyRef call_as_if_forking(InPython& /*python*/, Arguments arguments) {
  PyOS_BeforeFork();
  auto result = PyRef::adopt_optional(PyObject_CallNoArgs(arguments[0]));
  const auto failure = PyRef::adopt_optional(PyErr_GetRaisedException());
  PyOS_AfterFork_Parent();
  if (failure) throw Raised{failure};
  return result;
}

PyRef thaw(InPython& /*python*/, Arguments arguments) {
  if (PyObject_GC_IsTracked(arguments[0]) != 0) {
    PyObject_GC_UnTrack(arguments[0]);
    PyObject_GC_Track(arguments[0]);
  }
  return none();
}

}  // namespace

void define_forking(InPython& python) {
  define(python, "environment", 0, &environment);
  define(python, "call_as_if_forking", 1, &call_as_if_forking);
  define(python, "thaw", 1, &thaw);
}

int fork_template(InPython& python, FunctionRef<int()> inner) {
  const TemplateFork forking;
  PyOS_BeforeFork();
  int child = -1;
  try {
    child = abroad(python, inner);
  } catch (...) {
    PyOS_AfterFork_Parent();
    throw;
  }
  const int cause = errno;
  child == 0 ? PyOS_AfterFork_Child() : PyOS_AfterFork_Parent();
  errno = cause;
  return child;
}

}  // namespace koine::python
