#pragma once

#include "engines/python/py_ref.h"

namespace koine::python {

/// Defines the functions with which the glue carries an Activity into threads and onto the asyncio loop.
void define_activities(InPython& python);

/// Tells the asyncio loop, if there is one, to look for the tasks of stopped Activities. Needs no lock.
void alert_loop();

/// As `Host::is_private`.
bool is_private();

/// Whether the process is a template, or the isolated workspace that it has become.
bool is_isolated();

/// Whether `logical_thread()` is the one that turns the asyncio loop.
bool on_loop_thread();

}  // namespace koine::python
