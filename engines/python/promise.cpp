#include <thread>
#include <unordered_map>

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

/// While it lives, a coroutine is being made a task, which may run before its object knows of it. Guarded by the GIL.
class Launch {
 public:
  explicit Launch(PyObject* coroutine) : coroutine_(coroutine) { under_way()[coroutine] = std::this_thread::get_id(); }
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch() { under_way().erase(coroutine_); }

  /// Waits for another thread's.
  static void wait_out(InPython& python, PyObject* coroutine) {
    while (under_way().contains(coroutine) && under_way().at(coroutine) != std::this_thread::get_id()) {
      abroad(python, [] { std::this_thread::sleep_for(std::chrono::microseconds(50)); });
    }
  }

 private:
  static std::unordered_map<PyObject*, std::thread::id>& under_way() {
    static auto& table = *new std::unordered_map<PyObject*, std::thread::id>;
    return table;
  }

  PyObject* coroutine_;
};

}  // namespace

PyRef PythonObject::at_home(InPython& python) {
  if (PyCoro_CheckExact(object())) Launch::wait_out(python, object());
  return future_ && PyCoro_CheckExact(object()) ? rejoined(python, future_->get()) : PyRef::share(object());
}

void PythonObject::start(InPython& python) {
  Launch::wait_out(python, object());
  // If Python holds it too, it is Python's to await.
  if (future_ || !PyCoro_CheckExact(object()) || Py_REFCNT(object()) > 1) return;
  const Launch launch(object());
  PyRef task = start_unawaited(python, object());
  if (!future_ && task.get() != Py_None) future_.emplace(std::move(task));
}

Ref PythonObject::iterate_async() {
  return enter([&](InPython& python) { return wrap(python, async_steps(python, object()).get()); });
}

void PythonObject::when_settled(Pass pass, std::function<void(Outcome)> done) {
  if (kind() != Kind::promise) refuse("be awaited");
  enter([&](InPython& python) {
    Launch::wait_out(python, object());
    if (!future_) {
      const Launch launch(object());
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
