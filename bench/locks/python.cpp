// Three times of CPython, with nothing of Koine's: to give up its lock and take it back; for a script to call native
// code that does so; and for native code to take the lock, call a script's function and give the lock up.
#include <Python.h>

#include <array>

#include "bench/locks/timing.h"

namespace {

using namespace koine::bench;

constexpr const char* script = R"(
def add(a, b): return a + b
def loop(add, count):
    total = 0
    for _ in range(count): total = add(total, 1)
)";

PyObject* add_abroad(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t /*count*/) {
  const long sum = PyLong_AsLong(arguments[0]) + PyLong_AsLong(arguments[1]);
  PyEval_RestoreThread(PyEval_SaveThread());
  return PyLong_FromLong(sum);
}

}  // namespace

int main() {
  Py_Initialize();
  print_time_of([] { PyEval_RestoreThread(PyEval_SaveThread()); });

  PyObject* const names = PyDict_New();
  PyRun_String(script, Py_file_input, names, names);
  PyMethodDef definition{"add", _PyCFunction_CAST(add_abroad), METH_FASTCALL};
  PyObject* const native = PyCFunction_New(&definition, nullptr);
  print_time_in([&] { PyObject_CallFunction(PyDict_GetItemString(names, "loop"), "Oi", native, steps_in_a_round); });

  PyObject* const add = PyDict_GetItemString(names, "add");
  PyThreadState* const state = PyEval_SaveThread();
  long total = 0;
  print_time_of([&] {
    PyEval_RestoreThread(state);
    const std::array arguments{PyLong_FromLong(total), PyLong_FromLong(1)};
    PyObject* const sum = PyObject_Vectorcall(add, arguments.data(), arguments.size(), nullptr);
    total = PyLong_AsLong(sum);
    for (PyObject* number : {sum, arguments[0], arguments[1]}) Py_DECREF(number);
    PyEval_SaveThread();
  });
}
