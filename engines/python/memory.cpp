#include "engines/python/memory.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "engines/common/release_queue.h"
#include "engines/python/crossing.h"
#include "engines/python/internals.h"
#include "engines/python/native_object.h"

namespace koine::python {
namespace {

using namespace std::chrono_literals;

/// One of the two is set.
struct Release {
  PyObject* object = nullptr;
  PyThreadState* ended_thread = nullptr;
};

auto& releases = *new ReleaseQueue<Release>;
std::atomic<bool> collection_wanted = false;
/// Held by the service thread at work. Taken without the GIL.
auto& serving = *new std::mutex;

constexpr std::size_t least_weight_limit = std::size_t{64} << 20U;
std::size_t foreign_weight = 0;
std::size_t foreign_weight_limit = least_weight_limit;

std::size_t next_weight_limit() { return std::max(least_weight_limit, 2 * foreign_weight); }

std::size_t own_weight(PyObject* object) {
  constexpr std::size_t per_item = 64;
  if (PyUnicode_Check(object)) return static_cast<std::size_t>(PyUnicode_GET_LENGTH(object));
  if (PyList_Check(object) || PyTuple_Check(object)) return per_item * static_cast<std::size_t>(Py_SIZE(object));
  if (PyDict_Check(object)) return 2 * per_item * static_cast<std::size_t>(PyDict_GET_SIZE(object));
  if (PyAnySet_Check(object)) return per_item * static_cast<std::size_t>(PySet_GET_SIZE(object));
  // A class written in Python could run any code in `__buffer__`.
  if (PyObject_CheckBuffer(object) == 0 || PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_IMMUTABLETYPE) == 0) {
    return per_item;
  }
  Py_buffer view;
  if (PyObject_GetBuffer(object, &view, PyBUF_STRIDED_RO) < 0) {
    PyErr_Clear();
    return per_item;
  }
  const auto bytes = static_cast<std::size_t>(view.len);
  PyBuffer_Release(&view);
  return bytes;
}

/// The first few objects that a breadth-first walk meets: enough to reach the arrays inside a DataFrame.
struct Neighbours {
  std::array<PyObject*, 32> objects{};
  std::size_t count = 0;

  static int add(PyObject* object, void* context) {
    auto& self = *static_cast<Neighbours*>(context);
    const bool common_property = PyType_Check(object) || PyModule_Check(object) || PyFunction_Check(object) ||
                                 PyMethod_Check(object) || PyCFunction_Check(object) || PyCode_Check(object);
    if (!common_property && PyUnstable_IsImmortal(object) == 0) self.objects.at(self.count++) = object;
    return self.count == self.objects.size() ? 1 : 0;
  }
};

}  // namespace

Root::~Root() {
  if (!in_forked_child()) releases.add({.object = object_});
}

void define_finalizing(InPython& python) {
  define(python, "finalize", 1, [](InPython& /*python*/, Arguments arguments) {
    PyObject_CallFinalizer(arguments[0]);
    return none();
  });
}

void release_thread_state(PyThreadState* state) {
  if (!in_forked_child()) releases.add({.ended_thread = state});
}

void run_releases(InPython& python) {
  if (releases.empty()) [[likely]] {
    return;
  }
  const std::vector<Release> due = releases.take();
  std::optional<Finalizing> finalizing;
  for (const auto& [object, ended_thread] : due) {
    if (ended_thread == nullptr) continue;
    if (!finalizing) finalizing.emplace(python);
    delete_state_of_ended_thread(ended_thread);
  }
  for (const auto& [object, ended_thread] : due) {
    if (object == nullptr) continue;
    forget_wrapper(python, object);
    if (!finalizing && Py_REFCNT(object) == 1) finalizing.emplace(python);
    Py_DECREF(object);
  }
}

void request_collection() {
  collection_wanted = true;
  if (!in_forked_child()) releases.wake();
}

void run_service_thread() {
  // The pause lets releases gather, so a busy script wakes this thread seldom, and collections take 5% at most.
  constexpr Clock::duration pause = 20ms;
  constexpr int rest_per_collection = 20;
  for (Clock::time_point next_collection;;) {
    releases.wait(collection_wanted);
    std::this_thread::sleep_for(pause);
    const bool collect = Clock::now() >= next_collection && collection_wanted.exchange(false);
    if (!collect && releases.empty()) continue;
    const std::lock_guard working(serving);
    enter([&](InPython& python) {
      if (!collect) return;
      const Finalizing finalizing(python);
      const auto start = Clock::now();
      PyGC_Collect();
      next_collection = start + (Clock::now() - start) * rest_per_collection;
    });
  }
}

void stop_service_thread(InPython& python) {
  abroad(python, [] { serving.lock(); });
}

void add_foreign_weight(InPython& /*python*/, std::size_t bytes) {
  // The newcomer is no garbage yet, so only the others can make a collection worth while.
  const bool overdue = foreign_weight >= foreign_weight_limit;
  foreign_weight += bytes;
  if (!overdue) return;
  PyGC_Collect();
  foreign_weight_limit = next_weight_limit();
}

void remove_foreign_weight(std::size_t bytes) {
  foreign_weight -= bytes;
  foreign_weight_limit = std::min(foreign_weight_limit, next_weight_limit());
}

std::size_t weight_of(InPython& /*python*/, PyObject* object) {
  Neighbours near;
  Neighbours::add(object, &near);
  std::size_t weight = 0;
  for (std::size_t index = 0; index < near.count; ++index) {
    PyObject* neighbour = near.objects.at(index);
    weight += own_weight(neighbour);
    if (near.count < near.objects.size() && PyObject_IS_GC(neighbour) != 0) {
      Py_TYPE(neighbour)->tp_traverse(neighbour, &Neighbours::add, &near);
    }
  }
  return weight;
}

}  // namespace koine::python
