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

struct Crossing {
  static InRuby token(ThreadState& thread) { return InRuby(thread); }
};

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

/// Carries a C++ exception past Ruby's frames, which cannot be unwound.
struct Shielded {
  FunctionRef<VALUE()> body;
  std::exception_ptr thrown{};

  static VALUE run(VALUE address) noexcept {
    auto& self = behind<Shielded>(address);
    try {
      return self.body();
    } catch (...) {
      self.thrown = std::current_exception();
      return Qnil;
    }
  }

  [[nodiscard]] VALUE finish(int tag, VALUE result) const {
    if (tag != 0) throw Jump{tag};
    if (thrown) std::rethrow_exception(thrown);
    return result;
  }
};

/// One entry into Ruby, from the wait for the GVL to giving it up.
class EngineEntry {
 public:
  EngineEntry(ThreadState& thread, FunctionRef<void(InRuby&)> body, Stops stops)
      : thread_(thread), body_(body), stops_(stops) {}

  void run() {
    rb_thread_call_with_gvl([](void* self) -> void* { return static_cast<EngineEntry*>(self)->with_gvl(); }, this);
    GvlThrottle::note_released();
    if (error_) throw *error_;
  }

 private:
  /// An exception whose description raises is given up after this many tries.
  static constexpr int most_descriptions = 3;

  void* with_gvl() noexcept {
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
  void settle(InRuby& ruby) noexcept {
    bool begun = false;
    int descriptions = 0;
    VALUE raised = Qnil;
    for (bool sealed = false; !sealed;) {
      thread_.outside = false;
      try {
        sealed = escapable(ruby, [&] {
          if (!std::exchange(begun, true)) {
            if (thread_.is_main && thread_.depth == 1) drop_stale_interrupts(ruby);
            if (stops_ == Stops::raised) deliver_due_interrupts(ruby);
            body_(ruby);
          } else if (!NIL_P(raised)) {
            const VALUE exception = std::exchange(raised, Qnil);
            fail(++descriptions <= most_descriptions ? error_from(ruby, exception) : unreadable_error(exception));
          }
          if (!in_forked_child()) seal_against_interrupts(ruby);
        });
        if (!sealed) fail(stop_of(thread_));
      } catch (const Jump& jump) {
        if (in_forked_child()) ruby_stop(jump.tag);
        raised = jump.rescue(ruby);
        tag_ = NIL_P(raised) ? jump.tag : 0;
      } catch (...) {
        fail(current_error());
      }
    }
    // The frames below belong to the daemon, which goes on only in the parent.
    if (in_forked_child()) ruby_stop(error_ ? raise_tag : 0);
  }

  /// A foreign cleanup block has called in. Only rb_ensure can put back the `errinfo` that the held jump needs.
  void settle_beside_held_jump(InRuby& ruby) noexcept {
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

  void hold_jump() {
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

/// How a method's body ended. It has no destructor.
struct Ending {
  VALUE value = Qnil;
  bool raises = false;
  int tag = 0;
};

Ending run_method(FunctionRef<VALUE(InRuby&)> body) noexcept {
  InRuby ruby = Crossing::token(this_thread());
  std::optional<Error> error;
  try {
    return {.value = body(ruby)};
  } catch (const Jump& jump) {
    return {.tag = jump.tag};
  } catch (...) {
    error = current_error();
  }
  try {
    return {.value = exception_for(ruby, *error), .raises = true};
  } catch (const Jump& jump) {
    return {.tag = jump.tag};
  } catch (...) {
    return {.value = rb_exc_new_cstr(rb_eRuntimeError, error->what()), .raises = true};
  }
}

}  // namespace

VALUE Jump::rescue(InRuby& /*ruby*/) const {
  if (tag != raise_tag) return Qnil;
  const VALUE exception = rb_errinfo();
  rb_set_errinfo(Qnil);
  return exception;
}

VALUE protect(InRuby& /*ruby*/, FunctionRef<VALUE()> body) {
  Shielded shielded{body};
  int tag = 0;
  const VALUE result = rb_protect(Shielded::run, address_of(&shielded), &tag);
  return shielded.finish(tag, result);
}

VALUE send(InRuby& ruby, VALUE receiver, ID method, std::initializer_list<VALUE> arguments) {
  return protect(ruby,
                 [&] { return rb_funcallv(receiver, method, static_cast<int>(arguments.size()), arguments.begin()); });
}

bool escapable(InRuby& ruby, FunctionRef<void()> body) {
  const auto completing = [&] {
    body();
    return Qtrue;
  };
  Shielded shielded{completing};
  const auto inside_catch = [](VALUE, VALUE address, int, const VALUE*, VALUE) -> VALUE {
    auto& inner = behind<Shielded>(address);
    int tag = 0;
    try {
      return inner.body();
    } catch (const Jump& jump) {
      tag = jump.tag;
    } catch (...) {
      inner.thrown = std::current_exception();
      return Qnil;
    }
    rb_jump_tag(tag);
  };
  const VALUE result =
      protect(ruby, [&] { return rb_catch_obj(escape_label(), +inside_catch, address_of(&shielded)); });
  return RTEST(shielded.finish(0, result));
}

void escape(InRuby& ruby) {
  protect(ruby, []() -> VALUE { rb_throw_obj(escape_label(), Qfalse); });
  std::terminate();
}

void run_in_ruby(FunctionRef<void(InRuby&)> body, Stops stops) {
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

VALUE from_script(FunctionRef<VALUE(InRuby&)> body) {
  const Ending ending = run_method(body);
  if (ending.tag != 0) rb_jump_tag(ending.tag);
  if (ending.raises) rb_exc_raise(ending.value);
  return ending.value;
}

void run_as_main(VALUE (*body)(InRuby&)) {
  if (run_method([body](InRuby& ruby) { return body(ruby); }).tag != 0) rb_set_errinfo(Qnil);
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
