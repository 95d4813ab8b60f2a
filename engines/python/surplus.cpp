#include "engines/python/surplus.h"

#include <algorithm>

#include "engines/python/convert.h"
#include "engines/python/runtime.h"

namespace koine::python {
namespace {

struct Capacity {
  std::size_t positional;
  /// It has parameters that only keywords can fill.
  bool has_keywords = false;
};

/// Answers for the commonest callables, and leaves the others to the glue.
std::optional<Capacity> evident_capacity(PyObject* callee) {
  if (PyCFunction_Check(callee)) {
    const int flags = PyCFunction_GET_FLAGS(callee);
    if ((flags & (METH_O | METH_NOARGS)) == 0) return std::nullopt;
    return Capacity{.positional = (flags & METH_O) != 0 ? 1U : 0U};
  }
  const int bound = PyMethod_Check(callee) ? 1 : 0;
  PyObject* function = bound != 0 ? PyMethod_GET_FUNCTION(callee) : callee;
  if (!PyFunction_Check(function)) return std::nullopt;
  const auto& code = *reinterpret_cast<PyCodeObject*>(PyFunction_GET_CODE(function));
  if ((code.co_flags & CO_VARARGS) != 0) return std::nullopt;
  return Capacity{.positional = static_cast<std::size_t>(std::max(0, code.co_argcount - bound)),
                  .has_keywords = code.co_kwonlyargcount > 0 || (code.co_flags & CO_VARKEYWORDS) != 0};
}

Capacity capacity_of(InPython& python, PyObject* callee) {
  static constinit Glue capacity{"surplus", "capacity"};
  const PyRef answer = capacity(python, callee);
  return {.positional = static_cast<std::size_t>(to_integer(python, items_of(answer.get())[0])),
          .has_keywords = items_of(answer.get())[1] == Py_True};
}

/// One that holds a function comes live, and only its type's name tells it from an instance.
bool is_object_literal(const Value& argument) {
  return argument.is(Value::Type::map) ||
         (argument.is(Value::Type::object) && argument.as_object()->type_name() == "Object");
}

}  // namespace

std::span<const Value> without_surplus(InPython& python, PyObject* callee, std::span<const Value> arguments,
                                       std::size_t& known) {
  // Only the glue's answer is worth keeping. A function's code may be replaced, as reloaders do.
  const auto evident = evident_capacity(callee);
  if (!evident && arguments.size() <= known) return arguments;
  const Capacity capacity = evident ? *evident : capacity_of(python, callee);
  if (!evident) known = capacity.positional;
  if (arguments.size() <= capacity.positional) return arguments;
  if (capacity.has_keywords && std::ranges::any_of(arguments.subspan(capacity.positional), &is_object_literal)) {
    const PyRef name = optional_attribute(callee, "__qualname__");
    PyErr_Format(PyExc_TypeError,
                 "%S() has no positional parameter for an object: pass keywords as koine.kwargs({...})",
                 name ? name.get() : callee);
    throw_raised();
  }
  return arguments.first(capacity.positional);
}

}  // namespace koine::python
