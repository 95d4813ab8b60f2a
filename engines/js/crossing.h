#pragma once

#include <concepts>
#include <optional>
#include <type_traits>

#include "engines/js/errors.h"
#include "engines/js/runtime.h"

namespace koine::js {

/// The lock, held by this thread. Holds nest only across an Absence.
class Hold {
 public:
  enum class Purpose : std::uint8_t { entry, turn };

  /// The wait for an entry ends with the stop of the current Activity.
  explicit Hold(Purpose purpose);
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold();

  /// This thread's innermost, or null.
  static Hold* current();

  InJs& js() { return js_; }
  [[nodiscard]] bool is_turn() const { return purpose_ == Purpose::turn; }
  /// Whether JavaScript frames may lie further out on this stack.
  [[nodiscard]] bool is_nested() const { return outer_ != nullptr; }

  /// Why the script of this entry is being terminated.
  std::optional<Error> ending;

 private:
  friend class Absence;

  struct Admission {
    explicit Admission(Patience patience) { runtime().gate.enter(patience); }
    Admission(const Admission&) = delete;
    Admission& operator=(const Admission&) = delete;
    ~Admission() { runtime().gate.leave(); }
  };

  Purpose purpose_;
  Admission admission_;
  v8::Locker locker_;
  v8::Isolate::Scope isolate_scope_;
  v8::HandleScope handles_;
  InJs js_;
  v8::Context::Scope context_scope_;
  Hold* outer_;
  JobQueue::AsyncMark async_mark_;
  /// The async context of the script that is abroad. The isolate has one for all threads.
  v8::Local<v8::Data> suspended_context_;
};

/// The lock, given up. Taking it again cannot be abandoned.
class Absence {
 public:
  enum class Reason : std::uint8_t {
    /// A suspension point. A stop that is due is thrown first.
    call,
    /// The same, except that the script does not know of it: see `Loop::begin_aside`.
    aside,
    /// To hand over an outcome, which no stop may prevent.
    delivery,
  };

  explicit Absence(InJs& js, Reason reason = Reason::call);
  Absence(const Absence&) = delete;
  Absence& operator=(const Absence&) = delete;
  ~Absence();

 private:
  InJs& js_;
  Hold& hold_;
  bool aside_;
  /// A callback of the loop has no ActivityFrame until it leaves JavaScript.
  std::optional<ActivityFrame> activity_frame_;
  std::optional<v8::Unlocker> unlocker_;
};

/// Runs `body`, which must not touch V8, without the lock.
template <class Body>
auto abroad(InJs& js, Body body, Absence::Reason reason = Absence::Reason::call) {
  const Absence absence(js, reason);
  return body();
}

void run_entry(void (*body)(InJs&, void*), void* state);

/// The gate into JavaScript: runs `body` with the lock, for the current Activity, on any thread that holds no
/// engine's lock. What JavaScript throws leaves as an Error.
template <std::invocable<InJs&> Body>
auto enter(Body body) {
  using Result = std::invoke_result_t<Body&, InJs&>;
  if constexpr (std::is_void_v<Result>) {
    run_entry([](InJs& js, void* state) { (*static_cast<Body*>(state))(js); }, &body);
  } else {
    std::optional<Result> result;
    enter([&](InJs& js) { result.emplace(body(js)); });
    return Result(std::move(*result));
  }
}

/// The gate out of JavaScript: no C++ exception gets past it into V8's frames, and an Error is raised there instead.
template <class Body>
void guarded(InJs& js, Body body) noexcept {
  try {
    body();
  } catch (const Thrown&) {
    return;
  } catch (...) {
    raise(js, current_error());
  }
}

/// A forked child has the heap, but neither V8's threads nor the loop's.
void refuse_entry_after_fork();

}  // namespace koine::js
