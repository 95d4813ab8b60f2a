#include "engines/js/crossing.h"

#include <algorithm>
#include <utility>

#include "engines/common/fork.h"
#include "engines/js/activity.h"
#include "engines/js/coroutines.h"
#include "engines/js/input.h"
#include "engines/js/interrupt.h"
#include "engines/js/memory.h"

namespace koine::js {
namespace {

constexpr std::uintptr_t stack_reserve = std::uintptr_t{256} << 10U;
constexpr std::uintptr_t stack_allowance = std::uintptr_t{4} << 20U;

thread_local EngineEntry* innermost = nullptr;
thread_local bool has_stack_limit = false;

/// V8 builds a thread's state for each outermost Locker, and frees it afterwards. A thread that enters often keeps
/// one open, and unlocked, so that its state is merely set aside between entries.
class KeptThreadState {
 public:
  KeptThreadState() = default;
  KeptThreadState(const KeptThreadState&) = delete;
  KeptThreadState& operator=(const KeptThreadState&) = delete;

  /// The end of a thread must not wait for a script, so a few kilobytes are left behind if one is running.
  ~KeptThreadState() {
    if (locks_ == nullptr || in_forked_child() || innermost != nullptr || !runtime().lock.try_acquire()) return;
    delete std::exchange(locks_, nullptr);
    runtime().lock.release();
  }

  /// Before an outermost entry.
  void note_entry() {
    if (locks_ != nullptr || ++entries_ < entries_to_settle || !runtime().lock.try_acquire()) return;
    locks_ = new Locks;
    runtime().lock.release();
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

thread_local KeptThreadState kept_thread_state;

/// V8 would guess the limit from where this thread first entered. It remembers one for each thread.
void set_stack_limit(InJs& js) {
  const auto [low, high] = stack_bounds();
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  js.isolate()->SetStackLimit(std::max(low + std::min(stack_reserve, (high - low) / 4), here - stack_allowance));
}

/// Empty where the script was terminated. Describing what it threw runs JavaScript, which may be terminated too.
std::optional<Error> run_body(EngineEntry& entry, FunctionRef<void(InJs&)> body) {
  const v8::TryCatch caught(entry.js().isolate());
  try {
    body(entry.js());
    return std::nullopt;
  } catch (const Thrown&) {
    if (entry.ending) return std::nullopt;
    return error_from(entry.js(), caught);
  } catch (...) {
    return current_error();
  }
}

void run_here(FunctionRef<void(InJs&)> body) {
  if (innermost == nullptr) {
    if (!CarriedActivity::is_latest(Activity::current())) runtime().loop.let_jobs_run();
    kept_thread_state.note_entry();
  }

  EngineEntry entry(EngineEntry::Purpose::call);
  check_stop();
  const ActivityFrame* const activity_frame = ActivityFrame::current();
  if (activity_frame != nullptr) CarriedActivity::resume(entry.js(), activity_frame->activity());
  std::optional<Error> failure =
      !entry.ending && must_route_input() ? run_body(entry, [](InJs& js) { route_input(js); }) : std::nullopt;
  if (!entry.ending && !failure) failure = run_body(entry, body);
  if (has_noted_coroutines(entry.js())) run_body(entry, [](InJs& js) { start_noted_coroutines(js); });
  if (entry.ending) {
    resume_entry(entry.js());
    throw Error(*entry.ending);
  }
  if (failure) throw Error(*failure);
}

}  // namespace

EngineEntry::EngineEntry(Purpose purpose)
    : purpose_(purpose),
      held_(purpose == Purpose::call ? Patience::until_stopped : Patience::endless),
      locker_(runtime().isolate),
      isolate_scope_(runtime().isolate),
      handles_(runtime().isolate),
      js_(runtime().isolate, runtime().context.Get(runtime().isolate)),
      context_scope_(js_.context()),
      outer_(std::exchange(innermost, this)),
      async_mark_(runtime().jobs.mark(js_)) {
  if (!std::exchange(has_stack_limit, true)) set_stack_limit(js_);
  runtime().was_entered = true;
  run_releases(js_);
  if (outer_ != nullptr) js_.isolate()->SetContinuationPreservedEmbedderDataV2(outer_->suspended_context_);
}

EngineEntry::~EngineEntry() {
  js_.isolate()->SetContinuationPreservedEmbedderDataV2(js_.undefined());
  runtime().jobs.rewind(js_, async_mark_);
  relax_heap_limit(js_);
  if (!is_turn()) runtime().loop.notice_work(js_);
  innermost = outer_;
}

EngineEntry* EngineEntry::current() { return innermost; }

CallAbroad::CallAbroad(InJs& js, Reason reason)
    : js_(js),
      entry_(*innermost),
      aside_((reason == Reason::aside || (reason == Reason::call && Unnoticed::is_active())) && !entry_.is_turn()) {
  Runtime& state = runtime();
  if (entry_.is_turn()) {
    const auto activity = CarriedActivity::current_activity(js);
    if (reason != Reason::delivery && activity->stopped()) throw activity->stop_reason();
    activity_frame_.emplace(activity);
    state.watchdog.go_abroad(activity);
  } else {
    if (entry_.ending) throw Error(*entry_.ending);
    if (reason != Reason::delivery) check_stop();
    state.jobs.rewind(js, entry_.async_mark_);
    if (aside_) {
      state.loop.begin_aside(js);
    } else {
      state.loop.notice_work(js);
    }
  }
  entry_.suspended_context_ = state.isolate->GetContinuationPreservedEmbedderDataV2();
  state.isolate->SetContinuationPreservedEmbedderDataV2(js.undefined());
  state.isolate->Exit();
  unlocker_.emplace(state.isolate);
  state.lock.release();
}

CallAbroad::~CallAbroad() {
  Runtime& state = runtime();
  if (entry_.is_turn()) state.watchdog.queue_for_lock();
  state.lock.acquire(Patience::endless);
  unlocker_.reset();
  state.isolate->Enter();
  state.isolate->SetContinuationPreservedEmbedderDataV2(entry_.suspended_context_);
  if (entry_.is_turn()) {
    state.watchdog.come_home();
  } else {
    entry_.async_mark_ = state.jobs.mark(js_);
  }
  if (aside_) state.loop.end_aside(js_);
  run_releases(js_);
}

void run_in_js(FunctionRef<void(InJs&)> body) {
  // A child has the heap, but neither V8's threads nor the loop's.
  if (in_forked_child()) throw Error(Fault::invalid, "JavaScript cannot be called in a forked child process");
  here_or_on_worker(*runtime().host, [&] { run_here(body); });
}

}  // namespace koine::js
