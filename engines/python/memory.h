#pragma once

#include <cstddef>

#include "engines/common/watchdog.h"
#include "engines/python/interrupt.h"

namespace koine::python {

/// An owning reference that may be destroyed on any thread: the next holder of the GIL drops it.
class Root {
 public:
  explicit Root(PyRef object) : object_(object.release()) {}
  Root(const Root&) = delete;
  Root& operator=(const Root&) = delete;
  ~Root();

  [[nodiscard]] PyObject* get() const { return object_; }

 private:
  PyObject* object_;
};

/// While it lives, finalizers run for no request and within the background budget, so that an endless `__del__` harms
/// nobody.
class Finalizing {
 public:
  explicit Finalizing(InPython& python) : attending_(python, &activity_frame_) {}

 private:
  ActivityFrame activity_frame_{std::make_shared<Activity>()};
  BudgetWatch watch_{activity_frame_.activity(), "a Python finalizer ran"};
  Attending attending_;
};

/// Defines the function with which the glue runs an object's finalizer ahead of its death.
void define_finalizing(InPython& python);

/// For a thread that is ending: the next holder of the GIL deletes its state.
void release_thread_state(PyThreadState* state);

/// Drops the references and thread states that are queued.
void run_releases(InPython& python);

/// Asks for a full collection soon, because a cycle probably holds a lot of memory.
void request_collection();

/// Runs the releases that no entry has run, and the collections that were asked for. Never returns.
[[noreturn]] void run_service_thread();

/// Waits for the work in hand, and lets no other begin: a collection does nothing while another is under way.
void stop_service_thread(InPython& python);

/// Count the foreign memory that proxies keep alive, and collect when it has doubled.
void add_foreign_weight(InPython& python, std::size_t bytes);
void remove_foreign_weight(std::size_t bytes);

/// A quick estimate of the bytes that `object` keeps alive.
std::size_t weight_of(InPython& python, PyObject* object);

}  // namespace koine::python
