#pragma once

#include <optional>
#include <type_traits>

#include "engines/python/errors.h"
#include "engines/python/interrupt.h"
#include "engines/python/runtime.h"
#include "kobject/thread.h"

// The three ways across Python's border: `in_python` goes in, `abroad` goes out, and `for_python` wraps C++ that
// Python calls. No other code takes or gives up the GIL, or turns one kind of exception into the other.

namespace koine::python {

/// Whether a stop of the current Activity reaches the Python code that runs.
enum class Stops : std::uint8_t { raised, ignored };

/// Holds the GIL for a thread that came from outside.
class Visit {
 public:
  explicit Visit(Stops stops);
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  InPython& python() { return python_; }
  /// Throws what a script raised as an Error.
  [[noreturn]] void fail(const Raised& raised);

 private:
  InPython python_;
};

/// Gives the GIL up while it lives.
class Absence {
 public:
  explicit Absence(InPython& python);
  Absence(const Absence&) = delete;
  Absence& operator=(const Absence&) = delete;
  ~Absence();

 private:
  InPython& python_;
  ActivityFrame* attended_;
  PyThreadState* state_;
};

/// Drops this thread's Python state, if it has any.
void forget_thread_state();

/// Runs `body(python)` under the GIL. What it returns must hold no PyRef.
template <class Body, class Result = std::invoke_result_t<Body&, InPython&>>
Result in_python(Body&& body, Stops stops = Stops::raised) {
  const auto visit_here = [&]() -> Result {
    check_stack();
    Visit visit(stops);
    try {
      return body(visit.python());
    } catch (const Raised& raised) {
      visit.fail(raised);
    }
  };
  if (on_own_stack()) [[likely]] {
    return visit_here();
  }
  if constexpr (std::is_void_v<Result>) {
    runtime().host->hand_over(visit_here);
  } else {
    std::optional<Result> result;
    runtime().host->hand_over([&] { result.emplace(visit_here()); });
    return *std::move(result);
  }
}

/// Runs `body()`, which must touch nothing of Python's, without the GIL.
template <class Body>
auto abroad(InPython& python, Body&& body) {
  const Absence absence(python);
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
auto for_python(Body&& body) noexcept {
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
