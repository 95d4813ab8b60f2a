#define Py_BUILD_CORE_MODULE
#include "engines/python/internals.h"

#include <internal/pycore_ceval.h>
#include <internal/pycore_runtime.h>

#include <atomic>

#include "kobject/error.h"

namespace koine::python {

void check_internals() {
  if (_PyRuntime.main_thread == pthread_self() && _PyRuntime.main_tstate == PyThreadState_Get()) return;
  throw Error(Fault::invalid, "Koine was built for Python " PY_VERSION ": build it again for the installed one");
}

bool is_gil_free(PyInterpreterState* interpreter) {
  return std::atomic_ref(interpreter->ceval.gil->locked).load(std::memory_order_relaxed) == 0;
}

void make_immortal(PyObject* object) { object->ob_refcnt = _Py_IMMORTAL_INITIAL_REFCNT; }

void set_signal_thread(pthread_t thread) { std::atomic_ref(_PyRuntime.main_thread).store(thread); }

void set_pending_exception(PyThreadState* state, PyObject* type) {
  std::atomic_ref(state->async_exc).store(type);
  if (type != nullptr) _Py_set_eval_breaker_bit(state, _PY_ASYNC_EXCEPTION_BIT);
}

}  // namespace koine::python
