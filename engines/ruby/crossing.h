#pragma once

#include <ruby.h>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>

#include "engines/common/crossing.h"
#include "kobject/function_ref.h"

// Ruby raises, breaks and throws by longjmp, which runs no destructor. So C++ calls whatever may jump inside
// `protect`, which turns the jump into an exception, and only this file turns it back.

namespace koine::ruby {

struct ThreadState;

ThreadState& find_thread_state();
inline const ThreadSlot<ThreadState, find_thread_state> this_thread;

/// Proof that this thread holds the GVL. Only a Crossing makes one.
class InRuby {
 public:
  InRuby(const InRuby&) = delete;
  InRuby& operator=(const InRuby&) = delete;

  [[nodiscard]] ThreadState& thread() const { return thread_; }

 private:
  friend struct Crossing;
  explicit InRuby(ThreadState& thread) : thread_(thread) {}

  ThreadState& thread_;
};

/// For this header and its source alone.
struct Crossing {
  static InRuby token(ThreadState& thread) { return InRuby(thread); }
};

/// One of Ruby's jumps, on its way through C++ frames. The thread's `errinfo` holds the rest of it.
struct Jump {
  int tag;

  /// Takes the exception, and so ends the jump. Nil, and no effect, for any other kind of jump.
  [[nodiscard]] VALUE rescue(InRuby& ruby) const;
};

/// Throws a Jump where `body` jumps. `body` may throw, but keeps nothing with a destructor across a call into Ruby.
VALUE protect(InRuby& ruby, FunctionRef<VALUE()> body);

/// A protected method call.
VALUE send(InRuby& ruby, VALUE receiver, ID method, std::initializer_list<VALUE> arguments = {});

/// Runs `body` so that `escape` can end it. `body` is protected, as by `protect`.
void escapable(InRuby& ruby, FunctionRef<void()> body);

/// Leaves the innermost entry or `escapable` by a jump that runs `ensure` blocks and that no `rescue` sees. Not on a
/// Fiber.
[[noreturn]] void escape(InRuby& ruby);

/// The way in, from any thread that holds no engine's lock. What `body` raises or throws leaves as an Error.
/// It is protected, as by `protect`.
void run_in_ruby(FunctionRef<void(InRuby&)> body, Stops stops);

enum class Reach : std::uint8_t {
  /// It may enter engines, so it leaves a Fiber's stack first.
  engines,
  /// It may wait, but enters no engine.
  daemon,
};

/// The way out: runs `body` without the GVL, and throws what it throws, or the stop that fell due meanwhile.
void run_abroad(InRuby& ruby, FunctionRef<void()> body, Reach reach);

/// How a method's body failed: by a jump, or else with an exception. It has no destructor.
struct MethodFailure {
  int tag = 0;
  VALUE exception = Qnil;

  static MethodFailure of(InRuby& ruby, const Error& error) noexcept;
  [[noreturn]] void raise() const;
};

/// The body of a method that Ruby calls. What it throws is raised once every destructor has run.
template <class Body>
VALUE from_script(const Body& body) {
  InRuby ruby = Crossing::token(this_thread());
  MethodFailure failure;
  {
    std::optional<Error> error;
    try {
      return body(ruby);
    } catch (const Jump& jump) {
      failure.tag = jump.tag;
    } catch (...) {
      error = current_error();
    }
    if (error) failure = MethodFailure::of(ruby, *error);
  }
  failure.raise();
}

/// As `from_script`, for Ruby's main thread, which has no script to raise in: a failure is dropped.
void run_as_main(VALUE (*body)(InRuby&));

template <class Body>
auto enter(const Body& body, Stops stops = Stops::raised) {
  return result_through<InRuby&>([&](const auto& call) { run_in_ruby(call, stops); }, body);
}

template <class Body>
auto abroad(InRuby& ruby, const Body& body, Reach reach = Reach::engines) {
  return result_through([&](const auto& call) { run_abroad(ruby, call, reach); }, body);
}

using Arguments = std::span<const VALUE>;

template <auto Body>
struct Native;

template <class... Parameters, VALUE (*Body)(InRuby&, Parameters...)>
struct Native<Body> {
  static constexpr int arity = sizeof...(Parameters);
  static VALUE call(VALUE /*self*/, Parameters... parameters) {
    return from_script([&](InRuby& ruby) { return Body(ruby, parameters...); });
  }
};

/// Whether this Ruby numbers its kinds of jump as crossing.cpp assumes.
VALUE has_known_tags(InRuby& ruby);

/// `Koine::Native`, the module through which the glue reaches C++.
VALUE native_module();

/// Makes `VALUE Body(InRuby&, VALUE...)` a function of `Koine::Native`.
template <auto Body>
void define_native(const char* name) {
  rb_define_singleton_method(native_module(), name, Native<Body>::call, Native<Body>::arity);
}

/// `Body` as a Ruby method that takes any number of arguments.
template <VALUE (*Body)(InRuby&, VALUE self, Arguments)>
VALUE variadic(int count, VALUE* arguments, VALUE self) {
  return from_script([&](InRuby& ruby) { return Body(ruby, self, {arguments, static_cast<std::size_t>(count)}); });
}

inline VALUE boolean(bool truth) { return truth ? Qtrue : Qfalse; }

}  // namespace koine::ruby
