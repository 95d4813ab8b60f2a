#pragma once

#include <pthread.h>

#include "engines/python/py_ref.h"

// What the engine needs and CPython's public API lacks. The setters work without the GIL, which the script to be
// stopped may never give up. glue/internals.py lists every private part that the engine uses.

namespace koine::python {

/// Throws unless the running library is of the release that the engine was written for.
void check_version();

/// Throws unless the running library lays its state out as its headers did. Call it on the thread that booted Python.
void check_internals();

/// Only a hint, since it may change at once.
bool is_gil_free(PyInterpreterState* interpreter);

void make_immortal(PyObject* object);

/// Runs finalizers, under the GIL.
void delete_state_of_ended_thread(PyThreadState* state);

/// Makes `thread` the one that runs Python's signal handlers, which is what lets a signal end its sleeps, lock waits,
/// system calls, regular expressions and long arithmetic.
void set_signal_thread(pthread_t thread);

/// Says whose bytecode a signal interrupts. Gives the one that it replaces.
PyThreadState* exchange_main_state(PyThreadState* state);

/// The options that `PyConfig_Set` refuses. `first_folder` is the `sys.path[0]` that the program was given, or null.
void set_fixed_options(bool utf8_mode, PyObject* first_folder);

/// As `PyThreadState_SetAsyncExc`. `type` must be immortal; null takes the request back.
void set_pending_exception(PyThreadState* state, PyObject* type);

}  // namespace koine::python
