#include "engines/python/convert.h"

#include "engines/common/names.h"
#include "engines/python/crossing.h"
#include "engines/python/eager_arenas.h"
#include "engines/python/native_object.h"
#include "engines/python/proxy.h"
#include "engines/python/scalars.h"
#include "kobject/bundle.h"

namespace koine::python {
namespace {

constinit Glue live_marker{"markers", "Live"};
constinit Glue list_with_members{"markers", "ListWithMembers"};

// Guarded by the GIL.
constinit RecurringNames recurring_names;
auto& native_names = *new NativeNames<PyObject*>;

bool is_marked_live(InPython& python, PyObject* object) { return Py_IS_TYPE(object, as_type(live_marker.get(python))); }

bool has_list_members(InPython& python, PyObject* object) {
  return PyList_Check(object) && !PyList_CheckExact(object) &&
         Py_IS_TYPE(object, as_type(list_with_members.get(python)));
}

bool is_copied_subclass(PyObject* object) {
  return PyList_Check(object) || PyTuple_Check(object) || PyDict_Check(object) || PyAnySet_Check(object);
}

/// An IntEnum or StrEnum member is more than its value, and must be itself when it comes home.
bool is_enum_member(PyObject* object) {
  return (PyLong_Check(object) || PyUnicode_Check(object) || PyFloat_Check(object) || PyBytes_Check(object)) &&
         !PyType_CheckExact(Py_TYPE(object)) && optional_attribute(as_object(Py_TYPE(object)), "_member_map_");
}

std::string_view ascii_view(PyObject* string) {
  return {static_cast<const char*>(PyUnicode_DATA(string)), static_cast<std::size_t>(PyUnicode_GET_LENGTH(string))};
}

}  // namespace

PyRef import_name(InPython& /*python*/, std::string_view name) {
  static std::array<PyObject*, 512> recent{};
  if (name.size() > Name::longest) return text(name);
  PyObject*& cached = recent[hash_name(name) % recent.size()];
  if (cached != nullptr && ascii_view(cached) == name) return PyRef::share(cached);
  PyObject* made = text(name).release();
  if (PyUnicode_IS_ASCII(made)) {
    PyUnicode_InternInPlace(&made);
    Py_XSETREF(cached, Py_NewRef(made));
  }
  return PyRef::adopt(made);
}

Value export_name(InPython& python, PyObject* string) {
  // A program's own keys and names come as the same few objects, which need not be read again.
  static constinit std::array<std::pair<PyObject*, const Name*>, 256> recent{};
  auto& [known, name] = recent[reinterpret_cast<std::uintptr_t>(string) / alignof(std::max_align_t) % recent.size()];
  if (known == string) return *name;
  if (!PyUnicode_CheckExact(string) || !PyUnicode_IS_ASCII(string)) return to_string(python, string);
  const Py_hash_t hash = _PyASCIIObject_CAST(string)->hash;
  if (hash == -1) return ascii_view(string);
  Value text = recurring_names.value_of(ascii_view(string), static_cast<std::size_t>(hash));
  if (text.name() != nullptr && PyUnicode_CHECK_INTERNED(string) != 0) {
    Py_XSETREF(known, Py_NewRef(string));
    name = text.name();
  }
  return text;
}

Value Exporter::convert_key(PyObject* key) {
  if (!PyUnicode_CheckExact(key)) return convert(key);
  copier_.charge(static_cast<std::size_t>(PyUnicode_GET_LENGTH(key)));
  return export_name(python_, key);
}

Value Exporter::convert_by_type(PyObject* object) {
  if (PyUnicode_CheckExact(object)) {
    copier_.charge(static_cast<std::size_t>(PyUnicode_GET_LENGTH(object)));
    if (PyUnicode_IS_ASCII(object)) return ascii_view(object);
    return to_string(python_, object);
  }
  if (PyLong_CheckExact(object)) return export_integer(python_, object);
  if (PyFloat_CheckExact(object)) return PyFloat_AS_DOUBLE(object);
  if (object == Py_None) return {};
  if (PyBool_Check(object)) return object == Py_True;
  if (is_plain_data(object)) return copier_.copies_plain_data() ? copy_container(object) : wrap(python_, object);
  return convert_uncommon(object);
}

Value Exporter::convert_uncommon(PyObject* object) {
  if (const Ref* target = target_of(object)) {
    if ((*target)->traits().role != Role::literal) return *target;
    return abroad(python_, [literal = *target] { return literal->pass(Pass::copy); });
  }
  // What follows may run scripts, which could drop the container that lends `object`.
  const auto held = PyRef::share(object);
  if (is_marked_live(python_, object)) return convert_marked(attribute(object, "value").get());
  if (copier_.copies_plain_data()) {
    if (is_missing_value(python_, object)) return {};
    if (has_list_members(python_, object)) return copy_container(object);
  }
  if (copier_.copies_subclasses()) {
    if (is_copied_subclass(object)) return copy_container(object);
  } else if (is_enum_member(object)) {
    return wrap(python_, object);
  }
  if (PyBytes_Check(object)) copier_.charge(static_cast<std::size_t>(PyBytes_GET_SIZE(object)));
  if (auto scalar = export_uncommon_scalar(python_, object)) return *std::move(scalar);
  return wrap(python_, object);
}

Value Exporter::convert_marked(PyObject* object) {
  const Value live = is_datetime(object) ? wrap(python_, object) : from_python(python_, object, Pass::live);
  return live.is(Value::Type::object) ? Value::pinned(live.as_object()) : live;
}

Value Exporter::copy_container(PyObject* container) {
  const bool shared = Py_REFCNT(container) > 1;
  const std::uintptr_t identity = shared ? reinterpret_cast<std::uintptr_t>(container) : Copier::unshared;
  if (copier_.must_stay_live(identity)) return Value::pinned(wrap(python_, container));
  if (auto known = copier_.recall(identity)) return *std::move(known);

  const auto held = PyRef::share(container);
  if (shared && !copier_.is_last(identity)) remembered_.push_back(held);
  Value copy = PyDict_Check(container) ? Value::map() : Value::list();
  copier_.open_in_place(identity, copy);
  if (PyDict_CheckExact(container)) {
    copy_entries(container, copy.as_map());
  } else if (PyDict_Check(container)) {
    // A subclass such as OrderedDict keeps its own order.
    const auto ordered = PyRef::adopt(PyDict_New());
    checked(PyDict_Merge(ordered.get(), container, 1));
    copy_entries(ordered.get(), copy.as_map());
  } else {
    copy_items(PyAnySet_Check(container) ? PyRef::adopt(PySequence_List(container)).get() : container, copy.as_list());
  }
  if (has_list_members(python_, container)) {
    copy.as_list().members = std::make_shared<Map>();
    copy_entries(PyRef::adopt(PyObject_GenericGetDict(container, nullptr)).get(), *copy.as_list().members);
  }
  copier_.close(identity);
  return copy;
}

void Exporter::copy_items(PyObject* sequence, List& list) {
  const std::size_t size = items_of(sequence).size();
  copier_.charge(size);
  list.items.reserve(size);
  for (std::size_t index = 0; index < items_of(sequence).size(); ++index) {
    list.items.push_back(convert(items_of(sequence)[index]));
  }
}

void Exporter::copy_entries(PyObject* dictionary, Map& map) {
  const auto size = static_cast<std::size_t>(PyDict_GET_SIZE(dictionary));
  copier_.charge(size);
  map.entries.reserve(size);
  PyObject* key = nullptr;
  PyObject* item = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(dictionary, &position, &key, &item) != 0;) {
    const PyRef held = PyUnicode_CheckExact(key) ? PyRef() : PyRef::share(item);
    add_entry(
        map.entries, [&] { return size <= most_record_keys ? convert_key(key) : convert(key); },
        [&] { return convert(item); });
  }
}

PyRef Importer::convert_by_type(const Value& value) {
  switch (value.type()) {
    case Value::Type::null:
      return none();
    case Value::Type::boolean:
      return boolean(value.as_boolean());
    case Value::Type::integer:
      return integer(value.as_integer());
    case Value::Type::big_integer:
      return import_big_integer(python_, value.as_big_integer());
    case Value::Type::real:
      return PyRef::adopt(PyFloat_FromDouble(value.as_real()));
    case Value::Type::string:
      return text(value.as_string());
    case Value::Type::bytes:
      return PyRef::adopt(PyBytes_FromStringAndSize(value.as_bytes().data(), std::ssize(value.as_bytes())));
    case Value::Type::instant:
      return import_instant(python_, value.as_instant());
    case Value::Type::list:
      return value.form() == Form::ordinary ? copy_list(value.as_list()) : copy_formed(value);
    case Value::Type::map:
      return copy_map(value.as_map());
    case Value::Type::object:
      break;
  }
  return convert_object(value.as_object());
}

PyRef Importer::convert_object(const Ref& object) {
  if (PythonObject* own = as_own(*object)) return own->at_home(python_);
  if (object->traits().role == Role::literal) {
    const Value value = abroad(python_, [&] { return object->pass(Pass::copy); });
    // Not with this Importer, which goes by addresses that may not outlast `value`.
    if (value.form() != Form::symbol && value.form() != Form::undefined) return to_python(python_, value);
  }
  return arrival_of(python_, object);
}

PyRef Importer::copy_formed(const Value& list) {
  const List& source = list.as_list();
  const bool is_slice = list.form() == Form::slice && source.items.size() == 3;
  // The same items may also arrive as a list, which goes by the address of the whole.
  const void* identity = source.repeated && !is_slice ? &source.repeated : nullptr;
  if (const PyRef* const known = repeated_.find(identity)) return *known;
  check_stack();
  const auto items = PyRef::adopt(PyList_New(0));
  for (const Value& item : source.items) checked(PyList_Append(items.get(), convert(item).get()));
  const Arguments bounds = items_of(items.get());
  auto copy = PyRef::adopt(is_slice ? PySlice_New(bounds[0], bounds[1], bounds[2]) : PyList_AsTuple(items.get()));
  if (identity != nullptr) repeated_.add(identity, copy);
  return copy;
}

PyRef Importer::convert_key(const Value& key) {
  if (const Name* const name = key.name()) {
    return PyRef::share(native_names.find(*name, [&] { return import_name(python_, name->text).release(); }));
  }
  if (key.is(Value::Type::string)) return import_name(python_, key.as_string());
  return key.is(Value::Type::list) && key.form() != Form::slice ? copy_as_key(key) : convert(key);
}

[[gnu::noinline]] PyRef Importer::copy_as_key(const Value& list) {
  check_stack();
  const auto items = PyRef::adopt(PyList_New(0));
  for (const Value& item : list.as_list().items) checked(PyList_Append(items.get(), convert_key(item).get()));
  return PyRef::adopt(PyList_AsTuple(items.get()));
}

PyRef Importer::copy_list(const List& list) {
  if (const PyRef* const known = repeated_.copy_of(list)) return *known;
  if (list.members) return copy_with_members(list);
  std::optional<EagerArenas> eager;
  if (list.items.size() >= EagerArenas::fewest_items) eager.emplace(python_);
  auto copy = PyRef::adopt(PyList_New(std::ssize(list.items)));
  if (list.repeated) repeated_.add(&list, copy);
  // Making a proxy can run scripts, which must not find the empty slots through the collector.
  PyObject_GC_UnTrack(copy.get());
  Py_ssize_t index = 0;
  for (const Value& item : list.items) PyList_SET_ITEM(copy.get(), index++, convert(item).release());
  PyObject_GC_Track(copy.get());
  return copy;
}

PyRef Importer::copy_with_members(const List& list) {
  PyRef copy = list_with_members(python_);
  if (list.repeated) repeated_.add(&list, copy);
  for (const Value& item : list.items) checked(PyList_Append(copy.get(), convert(item).get()));
  checked(PyObject_GenericSetDict(copy.get(), copy_map(*list.members).get(), nullptr));
  return copy;
}

PyRef Importer::copy_map(const Map& map) {
  if (const PyRef* const known = repeated_.copy_of(map)) return *known;
  auto copy = PyRef::adopt(PyDict_New());
  if (map.repeated) repeated_.add(&map, copy);
  Py_ssize_t size = 0;
  for (const auto& [key, item] : map.entries) {
    const PyRef native_key = convert_key(key);
    if (PyDict_SetItem(copy.get(), native_key.get(), convert(item).get()) < 0) {
      if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw_raised();
      PyErr_Clear();
      throw Error(Fault::conversion, "the key " + to_text(key) + " cannot be hashed, so no Python dict can hold it");
    }
    if (PyDict_GET_SIZE(copy.get()) != ++size) {
      throw Error(Fault::conversion, "the key " + to_text(key) + " and another would be one key in a Python dict");
    }
  }
  return copy;
}

Value likeness_of(InPython& python, PyObject* object, Pass pass) {
  if (is_promise(object)) return Exporter(python, Pass::live).convert(object);
  if (pass == Pass::discard || (pass == Pass::bundle && object == Py_None)) return {};
  if (const Ref* target = target_of(object)) {
    return abroad(python, [&] { return pass == Pass::bundle ? (*target)->pass(pass) : Value((*target)->display()); });
  }
  std::string shown = to_string(python, PyRef::adopt(PyObject_Repr(object)).get());
  if (pass == Pass::display) return shown;
  if (PyLong_CheckExact(object) || PyFloat_CheckExact(object) || PyUnicode_CheckExact(object)) {
    return plain_bundle(std::move(shown));
  }
  // Not `wrap`, which gives the foreign half of an instance that has one.
  const auto own = std::make_shared<PythonObject>(python, object);
  return abroad(python, [&] { return bundle_of(*own, std::move(shown)); });
}

std::vector<Value> export_each(InPython& python, PyObject* iterable, Pass pass) {
  const auto items = PyRef::adopt(PySequence_Tuple(iterable));
  Exporter exporter(python, pass);
  std::vector<Value> values;
  values.reserve(items_of(items.get()).size());
  for (PyObject* item : items_of(items.get())) values.push_back(exporter.convert(item));
  return values;
}

std::string to_string(InPython& /*python*/, PyObject* string) {
  if (PyUnicode_Check(string) && PyUnicode_IS_ASCII(string)) return std::string(ascii_view(string));
  const auto bytes = PyRef::adopt(PyUnicode_AsEncodedString(string, "utf-8", "surrogatepass"));
  return {PyBytes_AS_STRING(bytes.get()), static_cast<std::size_t>(PyBytes_GET_SIZE(bytes.get()))};
}

std::vector<std::string> to_strings(InPython& python, PyObject* iterable) {
  const auto items = PyRef::adopt(PySequence_Tuple(iterable));
  std::vector<std::string> strings;
  for (PyObject* item : items_of(items.get())) strings.push_back(to_string(python, item));
  return strings;
}

std::int64_t to_integer(InPython& /*python*/, PyObject* number) {
  std::int64_t result = 0;
  checked(PyLong_AsInt64(number, &result));
  return result;
}

}  // namespace koine::python
