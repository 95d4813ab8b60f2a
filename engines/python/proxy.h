#pragma once

#include "engines/python/py_ref.h"
#include "kobject/kobject.h"

namespace koine::python {

/// Defines the native base classes of proxies. The glue derives one class for each mix of traits.
void define_proxy_types(InPython& python);
/// Defines the operations of KObject as functions, on which the glue builds the rest of a proxy.
void define_proxy_functions(InPython& python);

/// The one proxy of another language's object.
PyRef proxy_for(InPython& python, const Ref& target);

// A twin is an ordinary Python object that crosses in place of a foreign one: the mirror of an error's class, or
// Python's half of an instance whose class has a foreign base. Its `_koine_twin` is the proxy, which knows it weakly.

/// The twin of another language's object if it has one or needs one, and otherwise its proxy.
PyRef arrival_of(InPython& python, const Ref& target);
/// What `object` is the twin of, or null.
Ref twin_of(InPython& python, PyObject* object);

/// What `object` stands for, or null if it is no proxy.
const Ref* target_of(PyObject* object);
/// Throws if it is none.
const Ref& required_target(PyObject* object);

/// Needs no lock.
std::size_t count_proxies();

/// Lets go of the functions that proxies keep for their next read.
void forget_latest_methods(InPython& python);

}  // namespace koine::python
