// The times that timing.h lists, of CPython.
#include <Python.h>

#include <array>
#include <utility>

#include "bench/locks/timing.h"

namespace {

using namespace koine::bench;

constexpr const char* script = R"(
def add(a, b): return a + b
def loop(add, count):
    total = 0
    for _ in range(count): total = add(total, 1)
def weigh(name, options): return len(name) + options["size"]
def map_loop(weigh, count):
    for n in range(count): weigh("apple", {"size": n, "unit": "kg", "ripe": True})
)";

PyObject* add_abroad(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t /*count*/) {
  const long sum = PyLong_AsLong(arguments[0]) + PyLong_AsLong(arguments[1]);
  PyEval_RestoreThread(PyEval_SaveThread());
  return PyLong_FromLong(sum);
}

PyObject* weigh_abroad(PyObject* /*module*/, PyObject* const* /*arguments*/, Py_ssize_t /*count*/) {
  PyEval_RestoreThread(PyEval_SaveThread());
  Py_RETURN_NONE;
}

/// Takes the references to the arguments.
long call(PyObject* function, std::array<PyObject*, 2> arguments) {
  PyObject* const result = PyObject_Vectorcall(function, arguments.data(), arguments.size(), nullptr);
  const long number = PyLong_AsLong(result);
  for (PyObject* object : {result, arguments[0], arguments[1]}) Py_DECREF(object);
  return number;
}

template <class Body>
void print_time_of_entry(const Body& body) {
  PyThreadState* const state = PyEval_SaveThread();
  print_time_of([&] {
    PyEval_RestoreThread(state);
    body();
    PyEval_SaveThread();
  });
  PyEval_RestoreThread(state);
}

}  // namespace

int main() {
  Py_Initialize();
  print_time_of([] { PyEval_RestoreThread(PyEval_SaveThread()); });

  PyObject* const names = PyDict_New();
  PyRun_String(script, Py_file_input, names, names);
  for (const auto& [loop, abroad] : {std::pair{"loop", &add_abroad}, {"map_loop", &weigh_abroad}}) {
    PyMethodDef definition{"abroad", _PyCFunction_CAST(abroad), METH_FASTCALL};
    PyObject* const native = PyCFunction_New(&definition, nullptr);
    print_time_in([&] { PyObject_CallFunction(PyDict_GetItemString(names, loop), "Oi", native, steps_in_a_round); });
    Py_DECREF(native);
  }

  PyObject* const add = PyDict_GetItemString(names, "add");
  long total = 0;
  print_time_of_entry([&] { total = call(add, {PyLong_FromLong(total), PyLong_FromLong(1)}); });

  PyObject* const weigh = PyDict_GetItemString(names, "weigh");
  const auto key = PyUnicode_InternFromString;
  const std::array keys{key("size"), key("unit"), key("ripe")};
  print_time_of_entry([&] {
    PyObject* const options = PyDict_New();
    for (std::size_t index = 0; PyObject* item : {PyLong_FromLong(++total), PyUnicode_FromString("kg"), Py_True}) {
      PyDict_SetItem(options, keys[index++], item);
      Py_DECREF(item);
    }
    call(weigh, {PyUnicode_FromString("apple"), options});
  });
}
