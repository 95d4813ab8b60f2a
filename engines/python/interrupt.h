#pragma once

#include "engines/python/py_ref.h"
#include "kobject/activity_frame.h"

namespace koine::python {

/// Defines `koine.Stopped`, and the signal that wakes scripts for it. Call it on the thread that booted Python.
void define_interrupts(InPython& python);

/// The exception that a stop raises. It is a SystemExit, which libraries such as asyncio let through.
PyObject* stopped_type();

/// Says whose stop may be raised in the Python code that this thread runs from now on: with null, nobody's.
/// Gives the ActivityFrame that it replaces.
ActivityFrame* attend(InPython& python, ActivityFrame* activity_frame);

// The two halves of `attend`, between which the GIL must be taken or given up. That spares them a fence.
ActivityFrame* begin_to_attend(PyThreadState* state, ActivityFrame* activity_frame);
void attend_after_gil_change();

/// Attends to an ActivityFrame while it lives.
class Attending {
 public:
  Attending(InPython& python, ActivityFrame* activity_frame)
      : python_(python), before_(attend(python, activity_frame)) {}
  Attending(const Attending&) = delete;
  Attending& operator=(const Attending&) = delete;
  ~Attending() { attend(python_, before_); }

 private:
  InPython& python_;
  ActivityFrame* before_;
};

/// Whether the ActivityFrame that this thread attends to must hear of its stop now.
bool stop_is_due(InPython& python);
/// Gives the error to raise for the stop of the ActivityFrame that this thread attends to.
Error take_stop(InPython& python);
/// Raises the stop of that ActivityFrame at its next bytecode, though it has been told.
void postpone_stop(InPython& python);
/// That ActivityFrame, or null.
ActivityFrame* attended(InPython& python);

/// Makes this thread Python's main one, which runs the scripts' signal handlers.
void become_main_thread(InPython& python);
/// Undoes that, if it is the main one, before its Python state goes. Needs no lock.
void resign_as_main_thread();

/// Raises the stop in each thread for which one is due. Never waits for the GIL. Returns whether it must be called
/// again, to give the signals back to the main thread.
bool interrupt_scripts();

}  // namespace koine::python
