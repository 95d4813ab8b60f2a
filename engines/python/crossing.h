#pragma once

#include <type_traits>

#include "engines/common/crossing.h"
#include "engines/python/errors.h"
#include "engines/python/interrupt.h"
#include "engines/python/runtime.h"

// The three ways across Python's border: `enter` goes in, `abroad` goes out, and `from_script` wraps C++ that
// Python calls. No other code takes or gives up the GIL, or turns one kind of exception into the other.

namespace koine::python {

/// Holds the GIL for a thread that came from outside.
class EngineEntry {
 public:
  explicit EngineEntry(Stops stops);
  EngineEntry(const EngineEntry&) = delete;
  EngineEntry& operator=(const EngineEntry&) = delete;
  ~EngineEntry();

  InPython& python() { return python_; }
  /// Throws what a script raised as an Error.
  [[noreturn]] void fail(const Raised& raised);

 private:
  InPython python_;
  PyThreadState* state_;
};

/// Gives the GIL up while it lives.
class CallAbroad {
 public:
  explicit CallAbroad(InPython& python);
  CallAbroad(const CallAbroad&) = delete;
  CallAbroad& operator=(const CallAbroad&) = delete;
  ~CallAbroad();

 private:
  InPython& python_;
  PyThreadState* state_;
  ActivityFrame* attended_;
};

/// Drops this thread's Python state, if it has any.
void forget_thread_state();

/// Runs `body(python)` under the GIL. What it returns must hold no PyRef.
template <class Body>
auto enter(const Body& body, Stops stops = Stops::raised) {
  return here_or_on_worker(*runtime().host, [&] {
    EngineEntry entry(stops);
    try {
      return body(entry.python());
    } catch (const Raised& raised) {
      entry.fail(raised);
    }
  });
}

/// Runs `body()`, which must touch nothing of Python's, without the GIL.
template <class Body>
auto abroad(InPython& python, Body&& body) {
  const CallAbroad away(python);
  return body();
}

struct CalledByPython {
  InPython python;

  CalledByPython() = default;
  /// Sets the C++ exception in flight as Python's.
  void raise_current() noexcept;
};

/// Runs `body(python)` and answers as the C API does: a PyRef or null, and for a body with no result 0 or -1.
template <class Body>
auto from_script(Body&& body) noexcept {
  constexpr bool gives_status = std::is_void_v<std::invoke_result_t<Body&, InPython&>>;
  CalledByPython call;
  try {
    if constexpr (gives_status) {
      body(call.python);
      return 0;
    } else {
      return body(call.python).release();
    }
  } catch (...) {
    call.raise_current();
  }
  if constexpr (gives_status) {
    return -1;
  } else {
    return static_cast<PyObject*>(nullptr);
  }
}

}  // namespace koine::python
