#include "engines/python/crossing.h"

#include <unistd.h>

#include "engines/python/internals.h"
#include "engines/python/memory.h"
#include "kobject/linger.h"
#include "kobject/thread_mark.h"

namespace koine::python {
namespace {

/// Made at a thread's first entry and kept, since thread-local data must last from one request to the next.
struct KeptThreadState {
  PyThreadState* state = nullptr;

  KeptThreadState() = default;
  KeptThreadState(const KeptThreadState&) = delete;
  KeptThreadState& operator=(const KeptThreadState&) = delete;
  ~KeptThreadState() {
    if (state == nullptr) return;
    resign_as_main_thread();
    release_thread_state(state);
  }
};

thread_local KeptThreadState kept_thread_state;

PyThreadState* thread_state() {
  PyThreadState* state = PyGILState_GetThisThreadState();
  if (state == nullptr) state = kept_thread_state.state = PyThreadState_New(runtime().interpreter);
  if (state == nullptr) throw std::bad_alloc();
  return state;
}

void take_gil(InPython& python, PyThreadState* state, ActivityFrame* attended) {
  linger([state] { return is_gil_free(state->interp); });
  begin_to_attend(state, attended);
  PyEval_RestoreThread(state);
  attend_after_gil_change();
  run_releases(python);
}

/// Gives the ActivityFrame that was attended to.
ActivityFrame* give_gil_up(InPython& /*python*/, PyThreadState* state) {
  ActivityFrame* const attended = begin_to_attend(state, nullptr);
  PyEval_SaveThread();
  attend_after_gil_change();
  return attended;
}

/// In a `threading.local`, or a context variable such as `decimal`'s.
bool has_thread_bound_data(InPython& /*python*/, const PyThreadState& state) {
  return state.threading_local_key != nullptr || (state.context != nullptr && PyObject_Length(state.context) > 0);
}

/// A forked child has no daemon to return to, so it ends where its script does.
[[noreturn]] void end_child(const Error& error) {
  if (error.fault() == Fault::exit) _exit(error.detail().exit_status);
  const std::string report = error.report() + "\n";
  std::ignore = write(STDERR_FILENO, report.data(), report.size());
  _exit(1);
}

}  // namespace

EngineEntry::EngineEntry(Stops stops) : state_(thread_state()) {
  take_gil(python_, state_, stops == Stops::raised ? ActivityFrame::current() : nullptr);
}

EngineEntry::~EngineEntry() {
  if (in_forked_child()) _exit(0);
  if (has_thread_bound_data(python_, *state_)) is_thread_marked = true;
  give_gil_up(python_, state_);
}

void EngineEntry::fail(const Raised& raised) {
  const Error error = error_from(python_, raised.exception.get());
  if (in_forked_child()) end_child(error);
  throw Error(error);
}

CallAbroad::CallAbroad(InPython& python) : python_(python), state_(PyThreadState_GetUnchecked()) {
  if (in_forked_child()) {
    throw Error(Fault::invalid, "a forked child process cannot reach other languages or the registry");
  }
  attended_ = give_gil_up(python, state_);
}

CallAbroad::~CallAbroad() { take_gil(python_, state_, attended_); }

void forget_thread_state() {
  PyThreadState* state = std::exchange(kept_thread_state.state, nullptr);
  if (state == nullptr) return;
  resign_as_main_thread();
  PyEval_RestoreThread(state);
  PyThreadState_Clear(state);
  PyThreadState_DeleteCurrent();
}

void CalledByPython::raise_current() noexcept {
  PyRef exception;
  try {
    throw;
  } catch (const Raised& raised) {
    PyErr_SetRaisedException(Py_XNewRef(raised.exception.get()));
    return;
  } catch (...) {
    exception = exception_for(python, current_error());
  }
  PyErr_SetObject(as_object(Py_TYPE(exception.get())), exception.get());
}

}  // namespace koine::python
