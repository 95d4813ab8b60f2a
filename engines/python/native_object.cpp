#include "engines/python/native_object.h"

#include <unordered_map>

#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "engines/python/names.h"
#include "engines/python/proxy.h"
#include "engines/python/surplus.h"

namespace koine::python {
namespace {

constinit Glue get_key{"access", "get"};
constinit Glue get_subscript{"access", "get_subscript"};
constinit Glue set_key{"access", "put"};
constinit Glue has_key{"access", "has"};
constinit Glue remove_key{"access", "remove"};
constinit Glue list_keys{"access", "keys"};
constinit Glue list_members{"access", "members"};
constinit Glue apply_operator{"operators", "apply"};

/// An object and null; or, since each read of a method makes a new object, its receiver and its function.
using Identity = std::pair<const void*, const void*>;

Identity identity_of(PyObject* object) {
  if (PyMethod_Check(object)) return {PyMethod_GET_SELF(object), PyMethod_GET_FUNCTION(object)};
  if (PyCFunction_Check(object) && PyCFunction_GET_SELF(object) != nullptr) {
    return {PyCFunction_GET_SELF(object), reinterpret_cast<PyCFunctionObject*>(object)->m_ml};
  }
  return {object, nullptr};
}

struct IdentityHash {
  std::size_t operator()(const Identity& identity) const noexcept {
    return reinterpret_cast<std::uintptr_t>(identity.first) + 3 * reinterpret_cast<std::uintptr_t>(identity.second);
  }
};

/// Guarded by the GIL. An entry outlives its KObject until the queued release runs, so its address is never reused.
auto& wrappers() {
  static auto& table = *new std::unordered_map<Identity, std::weak_ptr<KObject>, IdentityHash>;
  return table;
}

PyRef number_of(Access access) { return integer(static_cast<int>(access)); }

std::optional<Value> unless_missing(InPython& python, const PyRef& found, Pass pass) {
  if (!found || found.get() == missing(python)) return std::nullopt;
  return from_python(python, found.get(), pass);
}

Ref export_object(InPython& python, const PyRef& object) {
  const Ref* target = target_of(object.get());
  return target != nullptr ? *target : wrap(python, object.get());
}

PyRef import_keywords(Importer& importer, std::span<const Entry> keywords) {
  if (keywords.empty()) return {};
  auto dictionary = PyRef::adopt(PyDict_New());
  for (const auto& [name, value] : keywords) {
    checked(PyDict_SetItem(dictionary.get(), importer.convert_key(name).get(), importer.convert(value).get()));
  }
  return dictionary;
}

bool is_of_a_script(InPython& python, PyObject* callee) {
  PyObject* function = PyMethod_Check(callee) ? PyMethod_GET_FUNCTION(callee) : callee;
  return PyFunction_Check(function) && workspace_of(python, PyFunction_GET_GLOBALS(function)) != nullptr;
}

/// `framed` puts a frame of the workspace's top level in between.
PyRef call_with(InPython& python, PyObject* callee, std::span<const Value> arguments, const Call& call, bool framed) {
  static constinit Glue call_from_top{"top_level", "call_from_top"};
  constexpr std::size_t few = 8;
  Importer importer(python);
  PyObject* function = framed ? call_from_top.get(python) : callee;
  const std::size_t count = (framed ? 1 : 0) + arguments.size() + (call.block ? 1 : 0);
  const auto argument_at = [&](std::size_t index) {
    if (framed && index-- == 0) return PyRef::share(callee);
    return index < arguments.size() ? importer.convert(arguments[index]) : importer.convert(call.block);
  };
  const PyRef keywords = import_keywords(importer, call.keywords);
  if (count > few) {
    const auto tuple = PyRef::adopt(PyTuple_New(static_cast<Py_ssize_t>(count)));
    for (std::size_t index = 0; index < count; ++index) {
      PyTuple_SET_ITEM(tuple.get(), index, argument_at(index).release());
    }
    return PyRef::adopt(PyObject_Call(function, tuple.get(), keywords.get()));
  }
  std::array<PyRef, few> owned;
  std::array<PyObject*, few> borrowed{};
  for (std::size_t index = 0; index < count; ++index) borrowed[index] = (owned[index] = argument_at(index)).get();
  if (!keywords) return PyRef::adopt(PyObject_Vectorcall(function, borrowed.data(), count, nullptr));
  return PyRef::adopt(PyObject_VectorcallDict(function, borrowed.data(), count, keywords.get()));
}

}  // namespace

PythonObject::PythonObject(InPython& python, PyObject* object)
    : KObject(language_name, std::string(type_name_of(object)), traits_of(python, object)),
      object_(PyRef::share(object)) {}

/// A list is a tuple to a dict, but stays a list to a DataFrame, where the two mean different things.
PyRef PythonObject::import_key(InPython& python, const Value& key) const {
  Importer importer(python);
  return kind() == Kind::map || key.is(Value::Type::string) ? importer.convert_key(key) : importer.convert(key);
}

std::optional<Value> PythonObject::get(const Value& key, Access access, Pass pass) {
  return enter([&](InPython& python) -> std::optional<Value> {
    const PyRef native_key = import_key(python, key);
    const bool member_first = access != Access::item && !is_list_or_map(*this);
    if (!member_first || !key.is(Value::Type::string)) {
      return unless_missing(python, get_key(python, object(), native_key, number_of(access)), pass);
    }
    PyObject* member = nullptr;
    checked(PyObject_GetOptionalAttr(object(), native_key.get(), &member));
    auto found = PyRef::adopt_optional(member);
    if (!found && access == Access::either && PyMapping_Check(object()) + PySequence_Check(object()) != 0) {
      found = get_subscript(python, object(), native_key);
    }
    std::optional<Value> result = unless_missing(python, found, pass);
    const bool is_own_method = found && identity_of(found.get()).first == object() && found.get() != object();
    if (is_own_method && result && result->is(Value::Type::object)) last_method_ = result->as_object();
    return result;
  });
}

void PythonObject::set(const Value& key, const Value& value, Access access) {
  enter([&](InPython& python) {
    set_key(python, object(), import_key(python, key), to_python(python, value), number_of(access));
  });
}

bool PythonObject::has(const Value& key, Access access) {
  return enter([&](InPython& python) {
    return has_key(python, object(), import_key(python, key), number_of(access)).get() == Py_True;
  });
}

bool PythonObject::remove(const Value& key, Access access) {
  return enter([&](InPython& python) {
    return remove_key(python, object(), import_key(python, key), number_of(access)).get() == Py_True;
  });
}

std::vector<Value> PythonObject::keys() {
  return enter([&](InPython& python) { return export_each(python, list_keys(python, object()).get(), Pass::copy); });
}

std::vector<std::string> PythonObject::members() {
  return enter([&](InPython& python) { return to_strings(python, list_members(python, object()).get()); });
}

Value PythonObject::pass(Pass mode) {
  return enter([&](InPython& python) { return from_python(python, object(), mode); });
}

PyRef PythonObject::call_as(InPython& python, PyObject* callee, const Call& call) {
  const auto arguments =
      call.drops_surplus ? without_surplus(python, object(), call.arguments, known_capacity_) : call.arguments;
  // Libraries look into their caller's frame, as `DataFrame.query` does, and a call from abroad may have none.
  if (!is_of_script_) is_of_script_ = is_of_a_script(python, object());
  return call_with(python, callee, arguments, call, !is_of_script_ && PyEval_GetGlobals() == nullptr);
}

Value PythonObject::call(const Call& call) {
  return enter(
      [&](InPython& python) { return from_python(python, call_as(python, object(), call).get(), call.result); });
}

Value PythonObject::construct(const Call& call) {
  static constinit Glue constructor_for{"counterparts", "constructor_for"};
  if (!call.receiver) return this->call(call);
  return enter([&](InPython& python) {
    const PyRef constructor = constructor_for(python, object(), to_python(python, call.receiver));
    return from_python(python, call_as(python, constructor.get(), call).get(), call.result);
  });
}

std::optional<Value> PythonObject::operate(const Operation& operation) {
  return enter([&](InPython& python) -> std::optional<Value> {
    if (operation.what == Operator::start) {
      start(python);
      return Value();
    }
    const PyRef result = apply_operator(python, object(), text(name_of(operation.what, special_names)),
                                        to_python(python, operation.operand), boolean(operation.reflected));
    return unless_missing(python, result, operation.what == Operator::base_member ? Pass::live : Pass::copy);
  });
}

std::string PythonObject::display() {
  return enter([&](InPython& python) { return to_string(python, PyRef::adopt(PyObject_Repr(object())).get()); });
}

Ref PythonObject::iterate() {
  static constinit Glue lines_of{"files", "lines_of"};
  return enter([&](InPython& python) {
    const bool is_file = traits().role == Role::file;
    return export_object(python, is_file ? lines_of(python, object()) : PyRef::adopt(PyObject_GetIter(object())));
  });
}

std::optional<Value> PythonObject::next(Pass pass) {
  return enter([&](InPython& python) {
    PyObject* item = nullptr;
    checked(PyIter_NextItem(object(), &item));
    return unless_missing(python, PyRef::adopt_optional(item), pass);
  });
}

void PythonObject::close() {
  static constinit Glue close_iterator{"access", "close"};
  enter([&](InPython& python) {
    if (traits().role == Role::file) {
      PyRef::adopt(PyObject_CallMethod(object(), "close", nullptr));
    } else {
      close_iterator(python, object());
    }
  });
}

Buffer PythonObject::buffer() {
  return enter([&](InPython& /*python*/) {
    if (!traits().has_buffer) refuse("share its memory");
    auto memory = PyRef::adopt(PyMemoryView_FromObject(object()));
    const Py_buffer& view = *PyMemoryView_GET_BUFFER(memory.get());
    if (PyBuffer_IsContiguous(&view, 'C') == 0) {
      throw Error(Fault::invalid, "this " + type_name() + " is not contiguous in C order: share a copy of it");
    }
    std::string_view format = view.format;
    if (format.starts_with('@')) format.remove_prefix(1);
    return Buffer{.data = view.buf,
                  .byte_size = static_cast<std::size_t>(view.len),
                  .format = std::string(format),
                  .item_size = static_cast<std::size_t>(view.itemsize),
                  .shape = std::vector<std::ptrdiff_t>(view.shape, view.shape + view.ndim),
                  .read_only = view.readonly != 0,
                  .owner = std::make_shared<Root>(std::move(memory))};
  });
}

Ref wrap(InPython& python, PyObject* object) {
  if (Ref twin = twin_of(python, object)) return twin;
  std::weak_ptr<KObject>& known = wrappers()[identity_of(object)];
  Ref wrapper = known.lock();
  if (!wrapper) known = wrapper = std::make_shared<PythonObject>(python, object);
  return wrapper;
}

PythonObject* as_own(KObject& object) {
  return typeid(object) == typeid(PythonObject) ? static_cast<PythonObject*>(&object) : nullptr;
}

void forget_wrapper(InPython& /*python*/, PyObject* object) {
  const auto found = wrappers().find(identity_of(object));
  if (found != wrappers().end() && found->second.expired()) wrappers().erase(found);
}

}  // namespace koine::python
