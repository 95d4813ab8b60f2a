#include "engines/python/hooks.h"

#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "engines/python/native_object.h"
#include "kobject/announce.h"

namespace koine::python {
namespace {

constinit Glue hook_key{"hooks", "hook"};
constinit Glue unhook_key{"hooks", "unhook"};

/// The arguments are the object, the key, and the function that writes it, with its own. Both halves of the pair are
/// announced from here, where no stop can come between them.
PyRef call_announced(InPython& python, Arguments arguments) {
  const auto write = [&] {
    return PyRef::adopt(PyObject_Vectorcall(arguments[2], arguments.data() + 3, arguments.size() - 3, nullptr));
  };
  if (in_forked_child()) return write();
  const Ref object = wrap(python, arguments[0]);
  const std::string key = to_string(python, arguments[1]);
  abroad(python, [&] { will_change(*object, key); });
  try {
    write();
  } catch (const Raised&) {
    abroad(python, [&] { abandon_change(*object, key); });
    throw;
  }
  abroad(python, [&] { did_change(*object, key); });
  return none();
}

/// As an assignment to `__class__`, which Python refuses for a SimpleNamespace. The two classes have one layout.
PyRef set_class(InPython& /*python*/, Arguments arguments) {
  PyTypeObject* before = Py_TYPE(arguments[0]);
  PyTypeObject* after = as_type(arguments[1]);
  if (!PyType_Check(arguments[1]) || (after->tp_base != before && before->tp_base != after)) {
    throw Error(Fault::invalid, "an object can move only to a class next to its own");
  }
  Py_SET_TYPE(arguments[0], as_type(Py_NewRef(arguments[1])));
  Py_DECREF(before);  // Built-in classes are immortal, so their counts need no care.
  return none();
}

}  // namespace

void define_hooks(InPython& python) {
  define(python, "call_announced", 3, &call_announced);
  define(python, "set_class", 2, &set_class);
}

void PythonObject::hook(const std::string& key) {
  enter(
      [&](InPython& python) {
        const PyRef refusal = hook_key(python, object(), text(key));
        if (refusal.get() == Py_None) return;
        throw Error(Fault::invalid,
                    "this Python " + type_name() + " cannot be observed: " + to_string(python, refusal.get()));
      },
      Stops::ignored);
}

void PythonObject::unhook(const std::string& key) {
  enter([&](InPython& python) { unhook_key(python, object(), text(key)); }, Stops::ignored);
}

}  // namespace koine::python
