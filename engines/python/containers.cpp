#include <algorithm>

#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "engines/python/native_object.h"

// The part of PythonObject that reads and edits lists and maps. Threads take turns only where bytecode runs, which a
// conversion may do. So an edit converts first, and then looks and writes with no bytecode in between.

namespace koine::python {
namespace {

constinit Glue list_entries{"access", "entries"};
constinit Glue splice_list{"access", "splice"};

Value export_entries(InPython& python, PyObject* dictionary) {
  auto keys = export_each(python, dictionary, Pass::copy);
  auto items = export_each(python, PyRef::adopt(PyDict_Values(dictionary)).get(), Pass::live);
  std::vector<Entry> entries;
  entries.reserve(keys.size());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    entries.emplace_back(std::move(keys[index]), std::move(items.at(index)));
  }
  return Value::map(std::move(entries));
}

/// Walks from the nearer end.
PyRef part_of_dict(PyObject* dictionary, std::int64_t start, std::int64_t count) {
  const auto size = static_cast<std::size_t>(PyDict_GET_SIZE(dictionary));
  const auto [first, length] = clamp_range(start, count, size);
  const std::size_t after = size - first - length;
  const bool backwards = after < first;
  const auto view = PyRef::adopt(PyObject_CallMethod(dictionary, "items", nullptr));
  const auto walk = PyRef::adopt(backwards ? PyObject_CallOneArg(as_object(&PyReversed_Type), view.get())
                                           : PyObject_GetIter(view.get()));
  const auto pairs = PyRef::adopt(PyList_New(0));
  const std::size_t skipped = std::min(first, after);
  for (std::size_t index = 0; index < skipped + length; ++index) {
    PyObject* next = nullptr;
    if (checked(PyIter_NextItem(walk.get(), &next)) == 0) break;
    const auto pair = PyRef::adopt(next);
    if (index >= skipped) checked(PyList_Append(pairs.get(), pair.get()));
  }
  if (backwards) checked(PyList_Reverse(pairs.get()));
  auto part = PyRef::adopt(PyDict_New());
  checked(PyDict_MergeFromSeq2(part.get(), pairs.get(), 1));
  return part;
}

/// Whether `object` gives its items as `base` does.
bool iterates_as(PyObject* object, const PyTypeObject& base) { return Py_TYPE(object)->tp_iter == base.tp_iter; }

/// Gives the items that it took out, which keeps their finalizers from running in the middle.
PyRef replace_items(InPython& python, PyObject* list, std::size_t first, std::size_t count, const PyRef& items) {
  const auto from = static_cast<Py_ssize_t>(first);
  const auto to = static_cast<Py_ssize_t>(first + count);
  auto removed = PyRef::adopt(PyList_GetSlice(list, from, to));
  if (PyList_CheckExact(list)) {
    checked(PyList_SetSlice(list, from, to, items.get()));
  } else {
    splice_list(python, list, integer(from), integer(to), items);
  }
  return removed;
}

PyRef import_incoming(InPython& python, const ListEdit& edit, Arguments present) {
  Importer importer(python);
  auto incoming = PyRef::adopt(PyList_New(0));
  for (auto item = edit.items.begin(); const auto former : former_indices(edit)) {
    checked(PyList_Append(incoming.get(), former ? present[*former] : importer.convert(*item).get()));
    ++item;
  }
  return incoming;
}

PyRef stored_at(PyObject* dictionary, const PyRef& key) {
  PyObject* found = nullptr;
  checked(PyDict_GetItemRef(dictionary, key.get(), &found));
  return PyRef::adopt_optional(found);
}

struct NativeEdit {
  PyRef key;
  PyRef stored;
  PyRef after{};
};

}  // namespace

std::size_t PythonObject::size() {
  return enter([&](InPython& /*python*/) { return static_cast<std::size_t>(checked(PyObject_Size(object()))); });
}

Value PythonObject::contents() {
  return enter([&](InPython& python) {
    if (kind() == Kind::list) return Value::list(export_each(python, object(), Pass::live));
    return export_entries(python, list_entries(python, object()).get());
  });
}

Value PythonObject::portion(std::int64_t start, std::int64_t count) {
  const auto part = enter([&](InPython& python) -> std::optional<Value> {
    if (kind() == Kind::map && (iterates_as(object(), PyDict_Type) || PyODict_CheckExact(object()))) {
      return export_entries(python, part_of_dict(object(), start, count).get());
    }
    if (kind() != Kind::list || !(iterates_as(object(), PyList_Type) || iterates_as(object(), PyTuple_Type))) return {};
    const auto [first, length] = clamp_range(start, count, items_of(object()).size());
    const auto slice = PyList_Check(object()) ? &PyList_GetSlice : &PyTuple_GetSlice;
    const auto items =
        PyRef::adopt(slice(object(), static_cast<Py_ssize_t>(first), static_cast<Py_ssize_t>(first + length)));
    return Value::list(export_each(python, items.get(), Pass::live));
  });
  return part ? *part : KObject::portion(start, count);
}

std::vector<Value> PythonObject::splice(std::int64_t start, std::int64_t count, std::span<const Value> items) {
  return enter([&](InPython& python) {
    if (!PyList_Check(object())) refuse("change its length");
    const PyRef added = to_python(python, Value::list({items.begin(), items.end()}));
    const auto [first, length] = clamp_range(start, count, items_of(object()).size());
    return export_each(python, replace_items(python, object(), first, length, added).get(), Pass::live);
  });
}

bool PythonObject::splice_if(const ListEdit& edit) {
  return enter([&](InPython& python) {
    if (!PyList_Check(object())) refuse("be changed");
    const auto snapshot = PyRef::adopt(PyList_GetSlice(object(), 0, std::ssize(edit.expected)));
    if (!std::ranges::equal(export_each(python, snapshot.get(), Pass::live), edit.expected)) return false;
    const PyRef incoming = import_incoming(python, edit, items_of(snapshot.get()));
    const Arguments now = items_of(object());
    if (!edit.fits(now.size()) || !std::ranges::equal(now.first(edit.expected.size()), items_of(snapshot.get()))) {
      return false;
    }
    replace_items(python, object(), edit.start, edit.count, incoming);
    return true;
  });
}

bool PythonObject::edit_if(std::span<const KeyEdit> edits) {
  return enter([&](InPython& python) {
    if (!PyDict_Check(object())) refuse("be edited as a map");
    Importer importer(python);
    std::vector<NativeEdit> natives;
    for (const KeyEdit& edit : edits) {
      const PyRef key = importer.convert_key(edit.key);
      const PyRef stored = stored_at(object(), key);
      // A subclass may show something other than it stores.
      const PyRef shown = checked(PySequence_Contains(object(), key.get())) != 0
                              ? PyRef::adopt(PyObject_GetItem(object(), key.get()))
                              : PyRef();
      if ((shown ? std::optional(from_python(python, shown.get(), Pass::live)) : std::nullopt) != edit.before) {
        return false;
      }
      natives.push_back({.key = key, .stored = stored});
      if (edit.after) natives.back().after = edit.after == edit.before ? shown : importer.convert(*edit.after);
    }
    const auto stands = [&](const NativeEdit& edit) {
      return stored_at(object(), edit.key).get() == edit.stored.get();
    };
    if (!std::ranges::all_of(natives, stands)) return false;
    for (const NativeEdit& edit : natives) {
      checked(edit.after ? PyObject_SetItem(object(), edit.key.get(), edit.after.get())
                         : PyObject_DelItem(object(), edit.key.get()));
    }
    return true;
  });
}

}  // namespace koine::python
