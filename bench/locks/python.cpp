// The time that CPython takes to give up its lock and take it back.
#include <Python.h>

#include "bench/locks/timing.h"

int main() {
  Py_Initialize();
  koine::bench::print_time_of([] { PyEval_RestoreThread(PyEval_SaveThread()); });
}
