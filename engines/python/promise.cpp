#include "engines/python/activity.h"
#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "engines/python/native_object.h"

// The part of PythonObject that needs the asyncio loop.

namespace koine::python {
namespace {

constinit Glue as_future{"promises", "as_future"};
constinit Glue when_done{"promises", "when_done"};
constinit Glue would_block{"promises", "would_block"};
constinit Glue start_unawaited{"promises", "start_unawaited"};
constinit Glue rejoined{"promises", "Rejoined"};
constinit Glue async_steps{"promises", "AsyncSteps"};

Outcome outcome_of(InPython& python, PyObject* future, Pass pass) {
  try {
    return from_python(python, PyRef::adopt(PyObject_CallMethod(future, "result", nullptr)).get(), pass);
  } catch (const Raised& raised) {
    return error_from(python, raised.exception.get());
  } catch (...) {
    return current_error();
  }
}

}  // namespace

PyRef PythonObject::at_home(InPython& python) {
  return future_ && PyCoro_CheckExact(object()) ? rejoined(python, future_->get()) : PyRef::share(object());
}

void PythonObject::start(InPython& python) {
  // If Python holds it too, it is Python's to await.
  if (future_ || !PyCoro_CheckExact(object()) || Py_REFCNT(object()) > 1) return;
  PyRef task = start_unawaited(python, object());
  if (!future_ && task.get() != Py_None) future_.emplace(std::move(task));
}

Ref PythonObject::iterate_async() {
  return enter([&](InPython& python) { return wrap(python, async_steps(python, object()).get()); });
}

void PythonObject::when_settled(Pass pass, std::function<void(Outcome)> done) {
  if (kind() != Kind::promise) refuse("be awaited");
  enter([&](InPython& python) {
    if (!future_) {
      PyRef started = as_future(python, object());
      if (!future_) future_.emplace(std::move(started));
    }
    const auto report = [pass, done = std::move(done)](InPython& python, Arguments arguments) {
      Outcome outcome = outcome_of(python, arguments[0], pass);
      abroad(python, [&] { done(std::move(outcome)); });
      return none();
    };
    when_done(python, future_->get(), native_callable(python, "report_outcome", 1, report));
  });
}

bool PythonObject::needs_this_thread() {
  return kind() == Kind::promise && enter([&](InPython& python) {
           return would_block(python, future_ ? future_->get() : object(), boolean(on_loop_thread())).get() == Py_True;
         });
}

}  // namespace koine::python
