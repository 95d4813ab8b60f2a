#include "engines/python/proxy.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "engines/python/look_up.h"
#include "engines/python/memory.h"

namespace koine::python {
namespace {

struct Proxy {
  PyObject head;
  vectorcallfunc call;
  PyObject* weak_references;
  /// A weak reference, or null.
  PyObject* twin;
  /// Raw storage keeps this struct's layout standard, as `offsetof` needs.
  alignas(Ref) std::array<std::byte, sizeof(Ref)> storage;
};

constinit Glue proxy_class{"proxies", "proxy_class"};
constinit Glue keywords_marker{"markers", "Keywords"};
constinit Glue block_marker{"markers", "Block"};

PyTypeObject* proxy_type = nullptr;
std::atomic<std::size_t> proxy_count = 0;

/// Needs the GIL, and so no atomic addition.
void count_proxy(int change) {
  proxy_count.store(proxy_count.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
}

/// Guarded by the GIL. The proxies are borrowed.
auto& proxies() {
  static auto& table = *new boost::unordered_flat_map<const KObject*, PyObject*>;
  return table;
}

Proxy& as_proxy(PyObject* self) { return *reinterpret_cast<Proxy*>(self); }
Ref& target_in(PyObject* self) { return *std::launder(reinterpret_cast<Ref*>(as_proxy(self).storage.data())); }

/// A walk through nested data may note each container's `id`, trusting the parent to keep its items alive. A proxy
/// keeps none, so the address of a dead one is withheld for long. Gives one whose time is up, or null.
PyObject* withhold_address(PyObject* dead) {
  constexpr std::size_t most = 100'000;
  static auto& withheld = *new std::deque<PyObject*>;
  withheld.push_back(dead);
  if (withheld.size() <= most) return nullptr;
  PyObject* oldest = withheld.front();
  withheld.pop_front();
  return oldest;
}

/// The function that was last read from a proxy, which is most often called and dropped. It goes with that proxy.
struct LatestMethod {
  const PyObject* receiver = nullptr;
  PyRef method;
};

/// Guarded by the GIL.
auto& latest_methods = *new std::array<LatestMethod, 16>;

LatestMethod& latest_method_of(const PyObject* receiver) {
  return latest_methods[reinterpret_cast<std::uintptr_t>(receiver) / sizeof(Proxy) % latest_methods.size()];
}

/// So that the next read need not make its proxy again.
void keep_if_method(const PyObject* receiver, const PyRef& member) {
  LatestMethod& latest = latest_method_of(receiver);
  const Ref* const target = latest.method.get() == member.get() ? nullptr : target_of(member.get());
  if (target == nullptr || (*target)->kind() != Kind::function) return;
  std::ignore = std::exchange(latest, {.receiver = receiver, .method = member});
}

void deallocate(PyObject* self) {
  Ref& target = target_in(self);
  const bool of_container = is_list_or_map(*target);
  const auto found = proxies().find(target.get());
  if (found != proxies().end() && found->second == self) proxies().erase(found);
  remove_foreign_weight(target->traits().weight);
  count_proxy(-1);
  PyObject_ClearWeakRefs(self);
  if (LatestMethod& latest = latest_method_of(self); latest.receiver == self) std::ignore = std::exchange(latest, {});
  Py_CLEAR(as_proxy(self).twin);
  std::destroy_at(&target);
  PyObject* freed = of_container ? withhold_address(self) : self;
  if (freed == nullptr) return;
  PyTypeObject* type = Py_TYPE(freed);
  type->tp_free(freed);
  Py_DECREF(type);
}

/// Libraries probe for special names all the time, and no other language means the same by them.
bool is_special(std::string_view name) { return name.starts_with("__") && name.ends_with("__"); }

bool is_readers_own(PyObject* self, PyObject* name) { return _PyType_Lookup(Py_TYPE(self), name) != nullptr; }

[[noreturn]] void refuse_attribute(const KObject& target, PyObject* name, const char* problem) {
  PyErr_Format(PyExc_AttributeError, "%s %s %s %R", std::string(target.language()).c_str(), target.type_name().c_str(),
               problem, name);
  throw_raised();
}

std::optional<Value> read_attribute(KObject& target, const Value& key) {
  // A plain list has members if it is the match of a regular expression.
  const bool has_members = target.kind() != Kind::map || !target.traits().plain;
  auto found = has_members ? target.get(key, Access::member, Pass::live) : std::nullopt;
  if (!found && target.kind() == Kind::map) return target.get(key, Access::item, Pass::live);
  return found;
}

Access access_for_writing(KObject& target, const Value& key) {
  const bool is_key = target.kind() == Kind::map && (target.traits().plain || !target.has(key, Access::member));
  return is_key ? Access::item : Access::member;
}

/// A method of Python's lists or dicts, unless the owner's subclass has its own.
PyObject* get_overridable(PyObject* self, PyObject* name) {
  return from_script([&](InPython& python) {
    const Value key = export_name(python, name);
    return look_up(python, [&] {
      const auto own = abroad(python, [&] { return target_in(self)->get(key, Access::member, Pass::live); });
      const bool is_method = own && own->is(Value::Type::object) && own->as_object()->kind() == Kind::function;
      return is_method ? to_python(python, *own) : PyRef::adopt(PyObject_GenericGetAttr(self, name));
    });
  });
}

PyObject* get_attribute(PyObject* self, PyObject* name) {
  KObject& target = *target_in(self);
  // Libraries ask `hasattr` whether a thing is iterable, and None there says that it is not.
  PyObject* own = _PyType_Lookup(Py_TYPE(self), name);
  if (own != nullptr && (own != Py_None || PyUnicode_EqualToUTF8(name, "__iter__") == 0)) {
    const bool may_be_overridden =
        is_list_or_map(target) && !target.traits().plain && PyUnicode_READ_CHAR(name, 0) != '_';
    return may_be_overridden ? get_overridable(self, name) : PyObject_GenericGetAttr(self, name);
  }
  return from_script([&](InPython& python) {
    const Value key = export_name(python, name);
    const auto read = [&] {
      const auto member = abroad(python, [&] { return read_attribute(target, key); });
      return member ? to_python(python, *member) : PyRef();
    };
    PyRef found = is_special(key.as_string()) ? PyRef() : look_up(python, read);
    if (!found) refuse_attribute(target, name, "has no attribute");
    // What a map or the registry has held goes when it is taken out.
    if (target.kind() == Kind::object && !is_daemons(target)) keep_if_method(self, found);
    return found;
  });
}

int set_attribute(PyObject* self, PyObject* name, PyObject* value) {
  return from_script([&](InPython& python) {
    KObject& target = *target_in(self);
    if (is_readers_own(self, name)) refuse_attribute(target, name, "needs a subscript to change");
    const Value key = export_name(python, name);
    if (value != nullptr) {
      const Value stored = from_python(python, value, pass_for_storing(target));
      abroad(python, [&] { target.set(key, stored, access_for_writing(target, key)); });
    } else if (!abroad(python, [&] { return target.remove(key, access_for_writing(target, key)); })) {
      refuse_attribute(target, name, "has no attribute");
    }
  });
}

class OutgoingCall : public CallArguments {
 public:
  OutgoingCall(InPython& python, const KObject& callee, std::size_t count)
      : CallArguments(count), python_(python), exporter_(python, pass_for_calling(callee)) {}

  [[gnu::always_inline]] void add_positional(PyObject* argument, bool is_last = false) {
    if (Py_IS_TYPE(argument, as_type(keywords_marker.get(python_)))) {
      add_keywords(argument);
    } else if (Py_IS_TYPE(argument, as_type(block_marker.get(python_)))) {
      add_block(argument);
    } else {
      add_result_of([&] { return is_last ? exporter_.convert_last(argument) : exporter_.convert(argument); });
    }
  }

  void add_keyword(PyObject* name, PyObject* argument) {
    keywords.emplace_back(export_name(python_, name), exporter_.convert(argument));
  }

 private:
  [[gnu::noinline]] void add_keywords(PyObject* marker) {
    const auto pairs = PyRef::adopt(PyMapping_Items(attribute(marker, "value").get()));
    for (PyObject* pair : items_of(pairs.get())) add_keyword(PyTuple_GetItem(pair, 0), PyTuple_GetItem(pair, 1));
  }

  [[gnu::noinline]] void add_block(PyObject* marker) {
    block = from_python(python_, attribute(marker, "value").get(), Pass::live).as_object();
  }

  InPython& python_;
  Exporter exporter_;
};

PyObject* call_target(PyObject* self, PyObject* const* arguments, std::size_t flagged_count, PyObject* names) {
  return from_script([&](InPython& python) {
    KObject& target = *target_in(self);
    const auto count = static_cast<std::size_t>(PyVectorcall_NARGS(flagged_count));
    OutgoingCall outgoing(python, target, count);
    for (std::size_t at = 0; at < count; ++at)
      outgoing.add_positional(arguments[at], at + 1 == count && names == nullptr);
    if (names != nullptr) {
      PyObject* const* keyword = arguments + count;
      for (PyObject* name : items_of(names)) outgoing.add_keyword(name, *keyword++);
    }
    return to_python(python, abroad(python, [&] { return target.call(outgoing.call()); }));
  });
}

/// The arguments are a class, the receiver, and those to construct it with.
PyRef construct_for(InPython& python, Arguments arguments) {
  const Ref& target = required_target(arguments[0]);
  const Ref receiver = from_python(python, arguments[1], Pass::live).as_object();
  OutgoingCall outgoing(python, *target, arguments.size());
  for (PyObject* argument : arguments.subspan(2)) outgoing.add_positional(argument);
  Call call = outgoing.call(receiver);
  call.result = Pass::live;
  return to_python(python, abroad(python, [&] { return target->construct(call); }));
}

PyRef living_twin(PyObject* proxy) {
  PyObject* twin = nullptr;
  if (as_proxy(proxy).twin != nullptr) checked(PyWeakref_GetRef(as_proxy(proxy).twin, &twin));
  return PyRef::adopt_optional(twin);
}

/// Gives a proxy's twin, or None. One that has none takes the second argument, if there is one.
PyRef pair_twin(InPython& /*python*/, Arguments arguments) {
  required_target(arguments[0]);
  if (PyRef twin = living_twin(arguments[0])) return twin;
  if (arguments.size() == 1) return none();
  Py_XSETREF(as_proxy(arguments[0]).twin, PyRef::adopt(PyWeakref_NewRef(arguments[1], nullptr)).release());
  return PyRef::share(arguments[1]);
}

struct ExportedBuffer {
  Buffer buffer;
  std::vector<Py_ssize_t> strides;
};

int get_buffer(PyObject* self, Py_buffer* view, int flags) {
  view->obj = nullptr;
  return from_script([&](InPython& python) {
    auto exported = std::make_unique<ExportedBuffer>(abroad(python, [&] { return target_in(self)->buffer(); }));
    Buffer& buffer = exported->buffer;
    checked(PyBuffer_FillInfo(view, self, buffer.data, static_cast<Py_ssize_t>(buffer.byte_size),
                              buffer.read_only ? 1 : 0, flags));
    if ((flags & PyBUF_ND) != 0) {
      view->itemsize = static_cast<Py_ssize_t>(buffer.item_size);
      view->ndim = static_cast<int>(buffer.shape.size());
      view->shape = buffer.shape.data();
      exported->strides.resize(buffer.shape.size());
      PyBuffer_FillContiguousStrides(view->ndim, view->shape, exported->strides.data(),
                                     static_cast<int>(view->itemsize), 'C');
      if (view->strides != nullptr) view->strides = exported->strides.data();
      if (view->format != nullptr) view->format = buffer.format.data();
    }
    view->internal = exported.release();
  });
}

void release_buffer(PyObject* /*self*/, Py_buffer* view) { delete static_cast<ExportedBuffer*>(view->internal); }

/// Native code such as numpy's tells a list, a dict and other things apart by which slots they have.
void match_slots(PyTypeObject& type, Kind kind) {
  if (kind == Kind::map) type.tp_as_sequence->sq_item = nullptr;
  if (kind != Kind::list) return;
  type.tp_as_number->nb_multiply = nullptr;
  type.tp_as_sequence->sq_repeat = [](PyObject* self, Py_ssize_t times) {
    return PyObject_CallMethod(self, "__mul__", "n", times);
  };
}

PyTypeObject* class_for(InPython& python, const Traits& traits) {
  static auto& classes = *new boost::unordered_flat_map<unsigned, PyObject*>;
  const std::array abilities{traits.kind == Kind::function || traits.callable,
                             traits.iterable,
                             traits.iterator,
                             traits.async_iterable,
                             traits.has_buffer,
                             traits.is_class};
  auto mix = static_cast<unsigned>(traits.role) << 8U | static_cast<unsigned>(traits.kind);
  for (const bool ability : abilities) mix = mix << 1U | (ability ? 1U : 0U);
  if (const auto found = classes.find(mix); found != classes.end()) return as_type(found->second);
  const auto [calls, iterable, iterator, async_iterable, has_buffer, is_class] = abilities;
  constexpr std::array roles{"none", "path", "file", "socket", "decimal", "fraction", "error_class", "literal"};
  PyRef made = proxy_class(python, text(name_of(traits.kind)), text(roles.at(static_cast<std::size_t>(traits.role))),
                           boolean(calls), boolean(iterable), boolean(iterator), boolean(async_iterable),
                           boolean(has_buffer), boolean(is_class));
  match_slots(*as_type(made.get()), traits.kind);
  return as_type(classes.try_emplace(mix, made.release()).first->second);
}

PyTypeObject* define_proxy_type(InPython& python, const char* name, std::vector<PyType_Slot> slots,
                                unsigned flags = 0) {
  slots.emplace_back();
  return define_type(python,
                     {.name = name,
                      .basicsize = sizeof(Proxy),
                      .flags = static_cast<unsigned>(Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION |
                                                     Py_TPFLAGS_IMMUTABLETYPE | flags),
                      .slots = slots.data()},
                     as_object(proxy_type));
}

}  // namespace

void define_proxy_types(InPython& python) {
  static std::array offsets{
      PyMemberDef{"__vectorcalloffset__", Py_T_PYSSIZET, offsetof(Proxy, call), Py_READONLY},
      PyMemberDef{"__weaklistoffset__", Py_T_PYSSIZET, offsetof(Proxy, weak_references), Py_READONLY}, PyMemberDef{}};
  const PyType_Slot members{Py_tp_members, offsets.data()};
  proxy_type = define_proxy_type(python, "koine.Proxy",
                                 {slot(Py_tp_dealloc, &deallocate), slot(Py_tp_getattro, &get_attribute),
                                  slot(Py_tp_setattro, &set_attribute), members});
  define_proxy_type(python, "koine.CallableProxy", {slot(Py_tp_call, &PyVectorcall_Call), members},
                    Py_TPFLAGS_HAVE_VECTORCALL);
  define_proxy_type(python, "koine.BufferProxy",
                    {slot(Py_bf_getbuffer, &get_buffer), slot(Py_bf_releasebuffer, &release_buffer)});
  define(python, "construct", 2, &construct_for);
  define(python, "twin", 1, &pair_twin);
}

PyRef proxy_for(InPython& python, const Ref& target) {
  PyTypeObject* type = class_for(python, target->traits());
  // One with no references left is waiting its turn to be deallocated.
  if (const auto found = proxies().find(target.get()); found != proxies().end() && Py_REFCNT(found->second) > 0) {
    return PyRef::share(found->second);
  }
  auto proxy = PyRef::adopt(type->tp_alloc(type, 0));
  new (as_proxy(proxy.get()).storage.data()) Ref(target);
  as_proxy(proxy.get()).call = &call_target;
  count_proxy(1);
  proxies()[target.get()] = proxy.get();
  add_foreign_weight(python, target->traits().weight);
  return proxy;
}

PyRef arrival_of(InPython& python, const Ref& target) {
  static constinit Glue give_mirror{"mirrors", "give_mirror"};
  PyRef proxy = proxy_for(python, target);
  if (target->traits().role == Role::error_class) return give_mirror(python, proxy);
  if (PyRef twin = living_twin(proxy.get())) return twin;
  return proxy;
}

Ref twin_of(InPython& /*python*/, PyObject* object) {
  static PyObject* const name = PyUnicode_InternFromString("_koine_twin");
  if (_PyType_Lookup(Py_TYPE(object), name) == nullptr) return nullptr;
  const auto proxy = PyRef::adopt(PyObject_GetAttr(object, name));
  const Ref* target = target_of(proxy.get());
  return target != nullptr ? *target : nullptr;
}

const Ref& required_target(PyObject* object) {
  const Ref* target = target_of(object);
  if (target == nullptr) throw Error(Fault::invalid, "this is no proxy of another language's object");
  return *target;
}

const Ref* target_of(PyObject* object) {
  return Py_TYPE(object)->tp_getattro == &get_attribute ? &target_in(object) : nullptr;
}

void forget_latest_methods(InPython& /*python*/) { std::ignore = std::exchange(latest_methods, {}); }

std::size_t count_proxies() { return proxy_count; }

}  // namespace koine::python
