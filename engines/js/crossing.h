#pragma once

#include <optional>

#include "engines/common/crossing.h"
#include "engines/js/errors.h"
#include "engines/js/runtime.h"
#include "kobject/function_ref.h"

namespace koine::js {

struct ThreadInJs;

/// The lock, held by this thread. Entries nest only across a CallAbroad.
class EngineEntry {
 public:
  enum class Purpose : std::uint8_t { call, turn };

  /// The wait for a call ends with the stop of the current Activity.
  explicit EngineEntry(Purpose purpose);
  EngineEntry(Purpose purpose, ThreadInJs& thread);
  EngineEntry(const EngineEntry&) = delete;
  EngineEntry& operator=(const EngineEntry&) = delete;
  ~EngineEntry();

  /// This thread's innermost, or null.
  static EngineEntry* current();

  InJs& js() { return js_; }
  [[nodiscard]] bool is_turn() const { return purpose_ == Purpose::turn; }
  /// Whether JavaScript frames may lie further out on this stack.
  [[nodiscard]] bool is_nested() const { return outer_ != nullptr; }

  /// Why the script of this entry is being terminated.
  std::optional<Error> ending;

 private:
  friend class CallAbroad;

  struct HeldLock {
    explicit HeldLock(Patience patience) { runtime().lock.acquire(patience); }
    HeldLock(const HeldLock&) = delete;
    HeldLock& operator=(const HeldLock&) = delete;
    ~HeldLock() { runtime().lock.release(); }
  };

  Purpose purpose_;
  ThreadInJs& thread_;
  HeldLock held_;
  v8::Locker locker_;
  v8::HandleScope handles_;
  InJs js_;
  std::optional<v8::Context::Scope> context_scope_;
  EngineEntry* outer_;
  JobQueue::AsyncMark async_mark_;
  /// The async context of the script that is abroad. The isolate has one for all threads.
  v8::Local<v8::Data> suspended_context_;
};

/// The lock, given up. Taking it again cannot be abandoned.
class CallAbroad {
 public:
  enum class Reason : std::uint8_t {
    /// A suspension point. A stop that is due is thrown first.
    call,
    /// The same, except that the script does not know of it: see `Loop::begin_aside`.
    aside,
    /// To hand over an outcome, which no stop may prevent.
    delivery,
  };

  /// While it lives, this thread's calls are asides.
  class Unnoticed {
   public:
    Unnoticed();
    Unnoticed(const Unnoticed&) = delete;
    Unnoticed& operator=(const Unnoticed&) = delete;
    ~Unnoticed();
  };

  explicit CallAbroad(InJs& js, Reason reason = Reason::call);
  CallAbroad(const CallAbroad&) = delete;
  CallAbroad& operator=(const CallAbroad&) = delete;
  ~CallAbroad();

 private:
  void leave_turn(Reason reason);

  InJs& js_;
  EngineEntry& entry_;
  bool aside_;
  /// A callback of the loop has no ActivityFrame until it leaves JavaScript.
  std::optional<ActivityFrame> activity_frame_;
  std::optional<v8::Unlocker> unlocker_;
};

/// Runs `body`, which must not touch V8, without the lock.
template <class Body>
auto abroad(InJs& js, Body body, CallAbroad::Reason reason = CallAbroad::Reason::call) {
  const CallAbroad away(js, reason);
  return body();
}

void run_in_js(FunctionRef<void(InJs&)> body);

/// The way into JavaScript: runs `body` with the lock, for the current Activity, on any thread that holds no
/// engine's lock. What JavaScript throws leaves as an Error.
template <class Body>
auto enter(const Body& body) {
  return result_through<InJs&>(run_in_js, body);
}

/// The way out of JavaScript: no C++ exception gets past it into V8's frames, and an Error is raised there instead.
template <class Body>
void from_script(InJs& js, Body body) noexcept {
  try {
    body();
  } catch (const Thrown&) {
    return;
  } catch (...) {
    raise(js, current_error());
  }
}

}  // namespace koine::js
