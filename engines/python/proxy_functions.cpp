#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "engines/python/memory.h"
#include "engines/python/native_object.h"
#include "engines/python/proxy.h"
#include "engines/python/traits.h"
#include "kobject/log.h"
#include "kobject/revision.h"

namespace koine::python {
namespace {

using ProxyBody = PyRef (*)(InPython&, KObject& target, Arguments rest);

/// Defines a function whose first argument is a proxy, and which takes `count` more.
void define_on_proxy(InPython& python, const char* name, std::size_t count, ProxyBody body) {
  define(python, name, count + 1, [body](InPython& python, Arguments arguments) {
    return body(python, *required_target(arguments[0]), arguments.subspan(1));
  });
}

template <class Question>
PyRef ask(InPython& python, Question&& question) {
  const std::optional<Value> answer = abroad(python, question);
  return answer ? to_python(python, *answer) : PyRef::share(missing(python));
}

/// A tuple is copied, so that it finds its equal. A list that came as a key's proxy stays itself.
Value export_key(InPython& python, PyObject* key) { return from_python(python, key, Pass::copy); }

/// To anything but a list or map, a tuple is several keys and a slice slices.
Value export_subscript(InPython& python, const KObject& target, PyObject* key) {
  if (is_list_or_map(target) || !(PyTuple_CheckExact(key) || PySlice_Check(key))) return export_key(python, key);
  check_stack();
  const auto* slice = reinterpret_cast<PySliceObject*>(key);
  const PyRef parts =
      PySlice_Check(key) ? PyRef::adopt(PyTuple_Pack(3, slice->start, slice->stop, slice->step)) : PyRef::share(key);
  std::vector<Value> keys;
  for (PyObject* part : items_of(parts.get())) keys.push_back(export_subscript(python, target, part));
  return Value::list(std::move(keys)).in_form(PySlice_Check(key) ? Form::slice : Form::tuple);
}

Access access_in(InPython& python, PyObject* number) { return static_cast<Access>(to_integer(python, number)); }

PyRef get(InPython& python, KObject& target, Arguments rest) {
  const Value key = export_subscript(python, target, rest[0]);
  const Access access = access_in(python, rest[1]);
  return ask(python, [&] { return target.get(key, access, Pass::live); });
}

PyRef has(InPython& python, KObject& target, Arguments rest) {
  const Value key = export_subscript(python, target, rest[0]);
  const Access access = access_in(python, rest[1]);
  return ask(python, [&] { return Value(target.has(key, access)); });
}

PyRef set_item(InPython& python, KObject& target, Arguments rest) {
  const Value key = export_subscript(python, target, rest[0]);
  const Value value = from_python(python, rest[1], pass_for_storing(target));
  abroad(python, [&] { target.set(key, value, Access::item); });
  return none();
}

PyRef remove_item(InPython& python, KObject& target, Arguments rest) {
  const Value key = export_subscript(python, target, rest[0]);
  return ask(python, [&] { return Value(target.remove(key, Access::item)); });
}

PyRef keys(InPython& python, KObject& target, Arguments /*rest*/) {
  return Importer(python).convert_key(abroad(python, [&] { return Value::list(target.keys()); }));
}

PyRef members(InPython& python, KObject& target, Arguments /*rest*/) {
  const auto names = abroad(python, [&] { return target.members(); });
  return to_python(python, Value::list({names.begin(), names.end()}));
}

/// A map gives its pairs, because its keys need not be distinct or hashable in Python.
PyRef import_snapshot(InPython& python, const Value& snapshot) {
  Importer importer(python);
  if (!snapshot.is(Value::Type::map)) return importer.convert(snapshot);
  auto pairs = PyRef::adopt(PyList_New(0));
  for (const auto& [key, item] : snapshot.as_map().entries) {
    const auto pair = PyRef::adopt(PyTuple_Pack(2, importer.convert_key(key).get(), importer.convert(item).get()));
    checked(PyList_Append(pairs.get(), pair.get()));
  }
  return pairs;
}

PyRef contents(InPython& python, KObject& target, Arguments /*rest*/) {
  return import_snapshot(python, abroad(python, [&] { return target.contents(); }));
}

PyRef portion(InPython& python, KObject& target, Arguments rest) {
  const std::int64_t start = to_integer(python, rest[0]);
  const std::int64_t count = to_integer(python, rest[1]);
  return import_snapshot(python, abroad(python, [&] { return target.portion(start, count); }));
}

Value export_revision(InPython& python, const KObject& target, PyObject* items) {
  if (target.kind() == Kind::list) return Value::list(export_each(python, items, pass_for_storing(target)));
  const auto held = PyRef::adopt(PySequence_Tuple(items));
  Exporter exporter(python, pass_for_storing(target));
  std::vector<Value> pairs;
  for (PyObject* pair : items_of(held.get())) {
    const auto half = [&](Py_ssize_t index) { return PyRef::adopt(PySequence_GetItem(pair, index)); };
    pairs.push_back(Value::list({export_key(python, half(0).get()), exporter.convert(half(1).get())}));
  }
  return Value::list(std::move(pairs));
}

PyRef revise_with(InPython& python, KObject& target, Arguments rest) {
  const Value part = export_key(python, rest[1]);
  const Ref revision = abroad(python, [&] { return revise(target.shared_from_this(), part); });
  for (;;) {
    const PyRef items = import_snapshot(python, contents_as_container(target, revision->contents()));
    const Value seen = export_revision(python, target, items.get());
    auto result = PyRef::adopt(PyObject_CallOneArg(rest[0], items.get()));
    const std::array change{seen, export_revision(python, target, items.get())};
    if (abroad(python, [&] { return revision->call({.arguments = change}); }).as_boolean()) return result;
  }
}

PyRef splice(InPython& python, KObject& target, Arguments rest) {
  const std::int64_t start = to_integer(python, rest[0]);
  const std::int64_t count = to_integer(python, rest[1]);
  Exporter exporter(python, pass_for_storing(target));
  std::vector<Value> items;
  for (PyObject* item : rest.subspan(2)) items.push_back(exporter.convert(item));
  return ask(python, [&] { return Value::list(target.splice(start, count, items)); });
}

PyRef operate(InPython& python, KObject& target, Arguments rest) {
  const Operation operation{.what = operator_named(to_string(python, rest[0]), special_names),
                            .operand = rest.size() > 1 ? from_python(python, rest[1], Pass::copy) : Value(),
                            .reflected = rest.size() > 2 && rest[2] == Py_True};
  return ask(python, [&] { return target.operate(operation); });
}

/// The classes come as proxies, and not as their mirrors, which are made from them.
PyRef lineage(InPython& python, KObject& target, Arguments /*rest*/) {
  const auto answer = abroad(python, [&] { return target.operate({.what = Operator::lineage}); });
  auto classes = PyRef::adopt(PyList_New(0));
  if (!answer || !answer->is(Value::Type::list)) return classes;
  for (const Value& each : answer->as_list().items) {
    const bool is_foreign = each.is(Value::Type::object) && as_own(*each.as_object()) == nullptr;
    checked(PyList_Append(classes.get(),
                          (is_foreign ? proxy_for(python, each.as_object()) : to_python(python, each)).get()));
  }
  return classes;
}

void report_outcome(InPython& python, PyObject* callback, const Outcome& outcome) {
  PyRef value = none();
  PyRef exception = none();
  try {
    if (const auto* error = std::get_if<Error>(&outcome)) throw Error(*error);
    value = to_python(python, std::get<Value>(outcome));
  } catch (const Error& error) {
    exception = exception_for(python, error);
  }
  PyRef::adopt(PyObject_CallFunctionObjArgs(callback, value.get(), exception.get(), nullptr));
}

PyRef when_settled(InPython& python, KObject& target, Arguments rest) {
  const auto callback = std::make_shared<Root>(PyRef::share(rest[0]));
  const auto done = [callback](const Outcome& outcome) {
    try {
      enter([&](InPython& python) { report_outcome(python, callback->get(), outcome); }, Stops::ignored);
    } catch (const Error& error) {
      log(LogLevel::error, error.report());
    }
  };
  abroad(python, [&] { target.when_settled(Pass::copy, done); });
  return none();
}

}  // namespace

void define_proxy_functions(InPython& python) {
  checked(PyModule_AddIntConstant(runtime().module, "MEMBER", static_cast<long>(Access::member)));
  checked(PyModule_AddIntConstant(runtime().module, "ITEM", static_cast<long>(Access::item)));
  checked(PyModule_AddIntConstant(runtime().module, "EITHER", static_cast<long>(Access::either)));
  checked(PyModule_AddIntConstant(runtime().module, "TO_END", KObject::to_end));

  define_on_proxy(python, "get", 2, &get);
  define_on_proxy(python, "has", 2, &has);
  define_on_proxy(python, "set_item", 2, &set_item);
  define_on_proxy(python, "remove_item", 1, &remove_item);
  define_on_proxy(python, "keys", 0, &keys);
  define_on_proxy(python, "members", 0, &members);
  define_on_proxy(python, "contents", 0, &contents);
  define_on_proxy(python, "portion", 2, &portion);
  define_on_proxy(python, "revise", 2, &revise_with);
  define_on_proxy(python, "splice", 2, &splice);
  define_on_proxy(python, "operate", 1, &operate);
  define_on_proxy(python, "lineage", 0, &lineage);
  define_on_proxy(python, "when_settled", 1, &when_settled);
  define_on_proxy(python, "size", 0, [](InPython& python, KObject& target, Arguments /*rest*/) {
    return ask(python, [&] { return Value(target.size()); });
  });
  define_on_proxy(python, "display", 0, [](InPython& python, KObject& target, Arguments /*rest*/) {
    return ask(python, [&] { return Value(target.display()); });
  });
  define_on_proxy(python, "deep_copy", 0, [](InPython& python, KObject& target, Arguments /*rest*/) {
    return ask(python, [&] { return expand(target.shared_from_this(), Pass::deep); });
  });
  define_on_proxy(python, "iterate", 0, [](InPython& python, KObject& target, Arguments /*rest*/) {
    return ask(python, [&] { return Value(target.iterate()); });
  });
  define_on_proxy(python, "iterate_async", 0, [](InPython& python, KObject& target, Arguments /*rest*/) {
    return ask(python, [&] { return Value(target.iterate_async()); });
  });
  define_on_proxy(python, "next_item", 0, [](InPython& python, KObject& target, Arguments /*rest*/) {
    return ask(python, [&] { return target.next(Pass::copy); });
  });
  define_on_proxy(python, "close", 0, [](InPython& python, KObject& target, Arguments /*rest*/) {
    abroad(python, [&] { target.close(); });
    return none();
  });
  define_on_proxy(python, "identify", 0, [](InPython& python, KObject& target, Arguments /*rest*/) {
    return to_python(python, Value::list({target.language(), target.type_name(), target.traits().is_class}));
  });
}

}  // namespace koine::python
