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

/// What `object` stands for, or null if it is no proxy.
const Ref* target_of(PyObject* object);

/// Needs no lock.
std::size_t count_proxies();

}  // namespace koine::python
