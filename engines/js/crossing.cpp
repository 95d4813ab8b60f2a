#include "engines/js/crossing.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "engines/js/errand.h"
#include "engines/js/exports.h"
#include "engines/js/interrupt.h"

namespace koine::js {
namespace {

constexpr std::uintptr_t stack_reserve = std::uintptr_t{256} << 10U;
constexpr std::uintptr_t stack_allowance = std::uintptr_t{4} << 20U;

thread_local Hold* innermost = nullptr;
thread_local bool has_stack_limit = false;
bool forked = false;

/// V8 builds a thread's state for each outermost Locker, and frees it afterwards. A thread that enters often keeps
/// one open, and unlocked, so that its state is merely set aside between entries.
class Residence {
 public:
  Residence() = default;
  Residence(const Residence&) = delete;
  Residence& operator=(const Residence&) = delete;

  /// The end of a thread must not wait for a script, so a few kilobytes are left behind if one is running.
  ~Residence() {
    if (locks_ == nullptr || forked || innermost != nullptr || !runtime().gate.try_enter()) return;
    delete std::exchange(locks_, nullptr);
    runtime().gate.leave();
  }

  /// Before an outermost entry.
  void note_entry() {
    if (locks_ != nullptr || ++entries_ < entries_to_settle || !runtime().gate.try_enter()) return;
    locks_ = new Locks;
    runtime().gate.leave();
  }

 private:
  static constexpr unsigned entries_to_settle = 1000;

  struct Locks {
    v8::Locker locker{runtime().isolate};
    v8::Unlocker unlocker{runtime().isolate};
  };

  unsigned entries_ = 0;
  Locks* locks_ = nullptr;
};

thread_local Residence residence;

/// V8 would guess the limit from where this thread first entered. It remembers one for each thread.
void set_stack_limit(InJs& js) {
  const auto [low, high] = stack_bounds();
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  js.isolate()->SetStackLimit(std::max(low + std::min(stack_reserve, (high - low) / 4), here - stack_allowance));
}

/// Empty where the script was terminated. Describing what it threw runs JavaScript, which may be terminated too.
std::optional<Error> run_body(Hold& hold, void (*body)(InJs&, void*), void* state) {
  const v8::TryCatch caught(hold.js().isolate());
  try {
    body(hold.js(), state);
    return std::nullopt;
  } catch (const Thrown&) {
    if (hold.ending) return std::nullopt;
    return error_from(hold.js(), caught);
  } catch (...) {
    return current_error();
  }
}

}  // namespace

Hold::Hold(Purpose purpose)
    : purpose_(purpose),
      admission_(purpose == Purpose::entry ? Patience::until_stopped : Patience::endless),
      locker_(runtime().isolate),
      isolate_scope_(runtime().isolate),
      handles_(runtime().isolate),
      js_(runtime().isolate, runtime().context.Get(runtime().isolate)),
      context_scope_(js_.context()),
      outer_(std::exchange(innermost, this)),
      async_mark_(runtime().jobs.mark(js_)) {
  if (!std::exchange(has_stack_limit, true)) set_stack_limit(js_);
  drop_released_exports(js_);
  if (outer_ != nullptr) js_.isolate()->SetContinuationPreservedEmbedderDataV2(outer_->suspended_context_);
}

Hold::~Hold() {
  js_.isolate()->SetContinuationPreservedEmbedderDataV2(js_.undefined());
  runtime().jobs.rewind(js_, async_mark_);
  relax_heap_limit(js_);
  if (!is_turn()) runtime().loop.notice_work(js_);
  innermost = outer_;
}

Hold* Hold::current() { return innermost; }

Absence::Absence(InJs& js, Reason reason)
    : js_(js), hold_(*innermost), aside_(reason == Reason::aside && !hold_.is_turn()) {
  Runtime& state = runtime();
  if (hold_.is_turn()) {
    const auto activity = Errand::current_activity(js);
    if (reason != Reason::delivery && activity->stopped()) throw activity->stop_reason();
    activity_frame_.emplace(activity);
    state.watchdog.go_abroad(activity);
  } else {
    if (hold_.ending) throw Error(*hold_.ending);
    if (reason != Reason::delivery) check_stop();
    state.jobs.rewind(js, hold_.async_mark_);
    if (aside_) {
      state.loop.begin_aside(js);
    } else {
      state.loop.notice_work(js);
    }
  }
  hold_.suspended_context_ = state.isolate->GetContinuationPreservedEmbedderDataV2();
  state.isolate->SetContinuationPreservedEmbedderDataV2(js.undefined());
  state.isolate->Exit();
  unlocker_.emplace(state.isolate);
  state.gate.leave();
}

Absence::~Absence() {
  Runtime& state = runtime();
  if (hold_.is_turn()) state.watchdog.queue_for_lock();
  state.gate.enter(Patience::endless);
  unlocker_.reset();
  state.isolate->Enter();
  state.isolate->SetContinuationPreservedEmbedderDataV2(hold_.suspended_context_);
  if (hold_.is_turn()) {
    state.watchdog.come_home();
  } else {
    hold_.async_mark_ = state.jobs.mark(js_);
  }
  if (aside_) state.loop.end_aside(js_);
  drop_released_exports(js_);
}

void run_entry(void (*body)(InJs&, void*), void* state) {
  if (forked) throw Error(Fault::invalid, "JavaScript cannot be called in a forked child process");
  if (!on_own_stack()) return runtime().host->hand_over([&] { run_entry(body, state); });
  check_stack();
  if (innermost == nullptr) {
    if (!Errand::is_latest(Activity::current())) runtime().loop.let_jobs_run();
    residence.note_entry();
  }

  Hold hold(Hold::Purpose::entry);
  check_stop();
  const ActivityFrame* const activity_frame = ActivityFrame::current();
  if (activity_frame != nullptr) Errand::resume(hold.js(), activity_frame->activity());
  const std::optional<Error> failure = hold.ending ? std::nullopt : run_body(hold, body, state);
  if (hold.ending) {
    resume_entry(hold.js());
    throw Error(*hold.ending);
  }
  if (failure) throw Error(*failure);
}

void refuse_entry_after_fork() {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

}  // namespace koine::js
