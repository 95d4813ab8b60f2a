#include "engines/ruby/crossing.h"

#include <ruby/thread.h>

#include <exception>
#include <utility>

#include "engines/ruby/ending.h"
#include "engines/ruby/errors.h"
#include "engines/ruby/interrupt.h"
#include "engines/ruby/lock.h"
#include "engines/ruby/memory.h"
#include "engines/ruby/runtime.h"
#include "engines/ruby/threads.h"

namespace koine::ruby {

/// A call abroad that is under way.
struct CallAbroad {
  CallAbroad* outer;
  FunctionRef<void()> body;
  bool in_place;
  bool ran = false;
  std::optional<Error> error{};
  /// A jump out of a callback, held while the foreign frames unwind.
  int held_tag = 0;
};

namespace {

// The values of Ruby's `enum ruby_tag_type`, which rb_protect reports and no public header names.
constexpr int raise_tag = 6;
constexpr int kill_tag = 8;

template <class Target>
Target& behind(VALUE address) {
  return *reinterpret_cast<Target*>(address);
}

VALUE address_of(const void* target) { return reinterpret_cast<VALUE>(target); }

/// No script has a reason to throw this object.
VALUE escape_label() { return native_module(); }

/// Gives the tag of the jump that ended `body`, or zero. A C++ exception is carried past Ruby's frames, which cannot be
/// unwound.
template <class Body>
[[gnu::always_inline]] inline int tag_after(const Body& body) {
  struct Shielded {
    const Body& body;
    int tag = 0;
    std::exception_ptr thrown{};
  } shielded{body};
  const auto run = [](VALUE address) noexcept -> VALUE {
    auto& self = behind<Shielded>(address);
    try {
      self.body();
    } catch (const Jump& jump) {
      self.tag = jump.tag;
    } catch (...) {
      self.thrown = std::current_exception();
    }
    return Qnil;
  };
  int tag = 0;
  rb_protect(+run, address_of(&shielded), &tag);
  if (shielded.thrown) std::rethrow_exception(shielded.thrown);
  return tag != 0 ? tag : shielded.tag;
}

/// Runs `body` in a `catch` of `escape_label`.
template <class Body>
void catching_escapes(const Body& body) {
  const auto run = [](VALUE, VALUE address, int, const VALUE*, VALUE) -> VALUE {
    behind<const Body>(address)();
    return Qnil;
  };
  rb_catch_obj(escape_label(), +run, address_of(&body));
}

/// Ends the jump if it is an escape, and otherwise throws it on. Only now is there a `catch` for it, which would
/// cost each entry as much as its `rb_protect`.
void end_escape(int tag) {
  if (tag == raise_tag || tag_after([tag] { catching_escapes([tag] { rb_jump_tag(tag); }); }) != 0) throw Jump{tag};
}

/// One entry into Ruby, from the wait for the GVL to giving it up.
class EngineEntry {
 public:
  EngineEntry(ThreadState& thread, FunctionRef<void(InRuby&)> body, Stops stops)
      : thread_(thread), body_(body), stops_(stops) {}

  [[gnu::always_inline]] void run() {
    rb_thread_call_with_gvl([](void* self) -> void* { return static_cast<EngineEntry*>(self)->with_gvl(); }, this);
    GvlThrottle::note_released();
    if (error_) throw *error_;
  }

 private:
  /// An exception whose description raises is given up after this many tries.
  static constexpr int most_descriptions = 3;

  [[gnu::always_inline]] void* with_gvl() noexcept {
    throttle_.note_acquired();
    InRuby ruby = Crossing::token(thread_);
    const ContinuationBarrier barrier(ruby);
    ActivityFrame* const outer_activity_frame =
        std::exchange(thread_.activity_frame, stops_ == Stops::raised ? ActivityFrame::current() : nullptr);
    ++thread_.depth;
    thread_.used = true;
    run_releases(ruby);
    if (thread_.call_abroad != nullptr && thread_.call_abroad->held_tag != 0) {
      settle_beside_held_jump(ruby);
    } else {
      settle(ruby);
    }
    if (tag_ != 0) hold_jump();
    if (--thread_.depth == 0 && thread_.role == Role::worker) forget_interrupts(ruby);
    thread_.activity_frame = outer_activity_frame;
    return nullptr;
  }

  /// Runs the body, and then deals with whatever ended it, until no interrupt is left that could fire on the way out.
  [[gnu::always_inline]] void settle(InRuby& ruby) noexcept {
    const bool sealed = seal_after(ruby, [&] {
      if (thread_.is_main && thread_.depth == 1) drop_stale_interrupts(ruby);
      if (stops_ == Stops::raised) deliver_due_interrupts(ruby);
      body_(ruby);
    });
    if (!sealed) recover(ruby);
    // The frames below belong to the daemon, which goes on only in the parent.
    if (in_forked_child()) ruby_stop(error_ ? raise_tag : 0);
  }

  [[gnu::noinline]] void recover(InRuby& ruby) noexcept {
    int descriptions = 0;
    const auto describe = [&] {
      const VALUE exception = std::exchange(raised_, Qnil);
      if (NIL_P(exception)) return;
      fail(++descriptions <= most_descriptions ? error_from(ruby, exception) : unreadable_error(exception));
    };
    while (!seal_after(ruby, describe)) {
    }
  }

  /// False where something ended `step` or the sealing. That is noted.
  template <class Step>
  [[gnu::always_inline]] bool seal_after(InRuby& ruby, const Step& step) noexcept {
    thread_.outside = false;
    try {
      const int tag = tag_after([&] {
        step();
        if (!in_forked_child()) seal_against_interrupts(ruby);
      });
      if (tag == 0) return true;
      end_escape(tag);
      fail(stop_of(thread_));
    } catch (const Jump& jump) {
      if (in_forked_child()) ruby_stop(jump.tag);
      raised_ = jump.rescue(ruby);
      tag_ = NIL_P(raised_) ? jump.tag : 0;
    } catch (...) {
      fail(current_error());
    }
    return false;
  }

  /// A foreign cleanup block has called in. Only rb_ensure can put back the `errinfo` that the held jump needs.
  [[gnu::noinline]] void settle_beside_held_jump(InRuby& ruby) noexcept {
    const auto clause = [&] {
      settle(ruby);
      if (tag_ != 0) rb_jump_tag(tag_);
      return Qnil;
    };
    const auto nothing = [](VALUE) -> VALUE { return Qnil; };
    const auto run_clause = [](VALUE address) -> VALUE { return behind<decltype(clause)>(address)(); };
    try {
      protect(ruby, [&] { return rb_ensure(+nothing, Qnil, +run_clause, address_of(&clause)); });
    } catch (const Jump& newer) {
      tag_ = newer.tag;
    }
  }

  [[gnu::noinline]] void hold_jump() {
    error_ = Error({.fault = Fault::unwind,
                    .message = "a Ruby break, throw, return or Thread#kill is passing through",
                    .thrown = address_of(thread_.call_abroad)});
    if (thread_.call_abroad == nullptr) return rb_set_errinfo(Qnil);
    thread_.call_abroad->held_tag = tag_;
  }

  void fail(Error error) {
    if (std::exchange(tag_, 0) != 0) rb_set_errinfo(Qnil);
    error_ = std::move(error);
  }

  ThreadState& thread_;
  FunctionRef<void(InRuby&)> body_;
  Stops stops_;
  GvlThrottle throttle_;
  std::optional<Error> error_;
  /// The exception that has yet to be described.
  VALUE raised_ = Qnil;
  int tag_ = 0;
};

void* run_without_gvl(void* address) noexcept {
  auto& away = *static_cast<CallAbroad*>(address);
  away.ran = true;
  GvlThrottle::note_released();
  try {
    if (away.in_place) {
      away.body();
    } else {
      host().hand_over(away.body);
    }
  } catch (...) {
    away.error = current_error();
  }
  return nullptr;
}

/// Goes on with the jump that the call holds, unless foreign code put an end to it. Nothing ends a kill.
void resume_held_jump(const CallAbroad& away) {
  const bool arrived =
      away.error && away.error->fault() == Fault::unwind && away.error->detail().thrown == address_of(&away);
  if (arrived || away.held_tag == kill_tag) throw Jump{away.held_tag};
  rb_set_errinfo(Qnil);
}

}  // namespace

VALUE Jump::rescue(InRuby& /*ruby*/) const {
  if (tag != raise_tag) return Qnil;
  const VALUE exception = rb_errinfo();
  rb_set_errinfo(Qnil);
  return exception;
}

VALUE protect(InRuby& /*ruby*/, FunctionRef<VALUE()> body) {
  VALUE result = Qnil;
  if (const int tag = tag_after([&] { result = body(); }); tag != 0) throw Jump{tag};
  return result;
}

VALUE send(InRuby& ruby, VALUE receiver, ID method, std::initializer_list<VALUE> arguments) {
  return protect(ruby,
                 [&] { return rb_funcallv(receiver, method, static_cast<int>(arguments.size()), arguments.begin()); });
}

void escapable(InRuby& /*ruby*/, FunctionRef<void()> body) {
  if (const int tag = tag_after(body); tag != 0) end_escape(tag);
}

void escape(InRuby& /*ruby*/) {
  // Ruby throws only to a `catch` that is open. The jump is held inside this one, and goes on outside it.
  int tag = 0;
  catching_escapes([&] { tag = tag_after([] { rb_throw_obj(escape_label(), Qfalse); }); });
  throw Jump{tag};
}

[[gnu::flatten]] void run_in_ruby(FunctionRef<void(InRuby&)> body, Stops stops) {
  ThreadState* thread = nullptr;
  const auto may_enter = [&] {
    if (in_forked_child()) throw Error(Fault::invalid, "a forked child cannot call Ruby: it runs only in the daemon");
    if (has_ended()) throw Error(Fault::invalid, "Ruby has ended, since the daemon is stopping");
    thread = &this_thread();
    return thread->crosses_in_place();
  };
  here_or_on_worker(host(), [&] { EngineEntry(*thread, body, stops).run(); }, may_enter);
}

void run_abroad(InRuby& ruby, FunctionRef<void()> body, Reach reach) {
  if (in_forked_child()) throw Error(Fault::invalid, "a forked child cannot reach the daemon or its other languages");
  ThreadState& thread = ruby.thread();
  CallAbroad away{.outer = thread.call_abroad,
                  .body = body,
                  .in_place = reach == Reach::daemon || (thread.crosses_in_place() && on_own_stack())};
  const bool was_outside = thread.outside;
  while (true) {
    thread.outside = true;
    thread.call_abroad = &away;
    // With this flag Ruby never raises here: it declines to start while an interrupt waits.
    rb_nogvl(run_without_gvl, &away, nullptr, nullptr, RB_NOGVL_INTR_FAIL);
    thread.call_abroad = away.outer;
    thread.outside = was_outside;
    if (away.ran) break;
    check_interrupts(ruby);
  }
  run_releases(ruby);
  if (away.error && away.error->is_stop() && away.held_tag == 0) throw *away.error;
  deliver_due_interrupts(ruby);
  if (away.held_tag != 0) resume_held_jump(away);
  if (away.error) throw *away.error;
}

MethodFailure MethodFailure::of(InRuby& ruby, const Error& error) noexcept {
  try {
    return {.exception = exception_for(ruby, error)};
  } catch (const Jump& jump) {
    return {.tag = jump.tag};
  } catch (...) {
    return {.exception = rb_exc_new_cstr(rb_eRuntimeError, error.what())};
  }
}

void MethodFailure::raise() const {
  if (tag != 0) rb_jump_tag(tag);
  rb_exc_raise(exception);
}

void run_as_main(VALUE (*body)(InRuby&)) {
  if (tag_after([body] { from_script(body); }) != 0) rb_set_errinfo(Qnil);
}

VALUE has_known_tags(InRuby& ruby) {
  try {
    return protect(ruby, []() -> VALUE { rb_raise(rb_eRuntimeError, "a trial"); });
  } catch (const Jump& jump) {
    return boolean(!NIL_P(jump.rescue(ruby)));
  }
}

VALUE native_module() {
  static const VALUE module = rb_define_module_under(rb_define_module("Koine"), "Native");
  return module;
}

}  // namespace koine::ruby
