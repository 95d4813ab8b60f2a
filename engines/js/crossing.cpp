#include "engines/js/crossing.h"

#include <algorithm>
#include <utility>

#include "engines/common/fork.h"
#include "engines/js/activity.h"
#include "engines/js/coroutines.h"
#include "engines/js/input.h"
#include "engines/js/interrupt.h"
#include "engines/js/memory.h"
#include "engines/js/optimised_code.h"

namespace koine::js {

/// What the engine knows of one thread.
struct ThreadInJs {
  EngineEntry* innermost = nullptr;
  bool has_entered = false;
  /// It has a KeptThreadState.
  bool is_settled = false;
  unsigned entries = 0;
  /// How many Unnoticed live.
  int unnoticed = 0;
};

namespace {

constexpr std::uintptr_t stack_reserve = std::uintptr_t{256} << 10U;
constexpr std::uintptr_t stack_allowance = std::uintptr_t{4} << 20U;

constexpr unsigned entries_to_settle = 1000;

ThreadInJs& find_thread_in_js() {
  static constinit thread_local ThreadInJs own;
  return own;
}

const ThreadSlot<ThreadInJs, find_thread_in_js> this_thread;

/// The thread whose state V8 has in place, or null. Needs the lock.
const ThreadInJs* resident = nullptr;

[[gnu::noinline]] void become_resident(const InJs& js, const ThreadInJs& thread) {
  resident = &thread;
  // That is how the collector learns which stack to scan.
  const v8::Isolate::Scope entered(js.isolate());
  claim_optimised_code(js);
}

void note_resident(const InJs& js, const ThreadInJs& thread) {
  if (resident != &thread) become_resident(js, thread);
}

/// V8 builds a thread's state for each outermost Locker, and frees it afterwards. A thread that enters often keeps
/// one open, and unlocked, so that its state is merely set aside between entries. That state has the context
/// entered, and room for handles.
class KeptThreadState {
 public:
  KeptThreadState() = default;
  KeptThreadState(const KeptThreadState&) = delete;
  KeptThreadState& operator=(const KeptThreadState&) = delete;

  /// The end of a thread must not wait for a script, so a few kilobytes are left behind if one is running.
  ~KeptThreadState() {
    if (locks_ == nullptr || in_forked_child() || this_thread().innermost != nullptr) return;
    if (!runtime().lock.try_acquire()) return;
    this_thread().is_settled = false;
    delete std::exchange(locks_, nullptr);
    resident = nullptr;
    runtime().lock.release();
  }

  /// Before an outermost entry.
  [[gnu::noinline]] void settle() {
    if (!runtime().lock.try_acquire()) return;
    locks_ = new Locks;
    resident = nullptr;
    this_thread().is_settled = true;
    runtime().lock.release();
  }

 private:
  struct Locks {
    v8::Locker locker{runtime().isolate};
    v8::HandleScope handles{runtime().isolate};
    v8::Context::Scope context{
        v8::Local<v8::Context>::New(runtime().isolate, runtime().context.Get(runtime().isolate))};
    v8::Unlocker unlocker{runtime().isolate};
  };

  Locks* locks_ = nullptr;
};

thread_local KeptThreadState kept_thread_state;

/// At a thread's first entry.
[[gnu::noinline]] void admit_thread(InJs& js) {
  // The isolate stays this thread's current one for good, so V8 need not look the thread up at each entry.
  js.isolate()->Enter();
  // V8 would guess the limit from where this thread first entered. It remembers one for each thread.
  const auto [low, high] = stack_bounds();
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  js.isolate()->SetStackLimit(std::max(low + std::min(stack_reserve, (high - low) / 4), here - stack_allowance));
}

/// Empty where the script was terminated. Describing what it threw runs JavaScript, which may be terminated too.
[[gnu::always_inline]] inline std::optional<Error> run_body(EngineEntry& entry, FunctionRef<void(InJs&)> body) {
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

[[gnu::noinline]] std::optional<Error> run_chore(EngineEntry& entry, void (*chore)(InJs&)) {
  return run_body(entry, [chore](InJs& js) { chore(js); });
}

[[gnu::always_inline]] inline void run_here(FunctionRef<void(InJs&)> body) {
  ThreadInJs& thread = this_thread();
  ActivityFrame* const activity_frame = ActivityFrame::current();
  if (thread.innermost == nullptr) {
    const Activity* const activity = activity_frame != nullptr ? activity_frame->activity().get() : nullptr;
    if (!CarriedActivity::is_latest(activity)) runtime().loop.let_jobs_run();
    if (!thread.is_settled && ++thread.entries >= entries_to_settle) kept_thread_state.settle();
  }

  EngineEntry entry(EngineEntry::Purpose::call, thread);
  std::optional<Error> failure;
  if (activity_frame != nullptr) {
    if (activity_frame->urgency() != Urgency::none) throw activity_frame->tell();
    if (entry.is_nested()) {
      CarriedActivity::resume(entry.js(), activity_frame->activity());
    } else if (CarriedActivity::make_current(entry.js(), activity_frame->activity())) {
      // Earlier requests' WeakRefs would keep their targets until the loop's next turn, which may never come.
      entry.js().isolate()->ClearKeptObjects();
    }
    if (!entry.ending && must_route_input(*activity_frame->activity())) failure = run_chore(entry, route_input);
  }
  if (!entry.ending && !failure) failure = run_body(entry, body);
  if (has_noted_coroutines(entry.js())) run_chore(entry, start_noted_coroutines);
  if (entry.ending) {
    resume_entry(entry.js());
    throw Error(*entry.ending);
  }
  if (failure) throw Error(*failure);
}

}  // namespace

EngineEntry::EngineEntry(Purpose purpose) : EngineEntry(purpose, this_thread()) {}

[[gnu::always_inline]] inline EngineEntry::EngineEntry(Purpose purpose, ThreadInJs& thread)
    : purpose_(purpose),
      thread_(thread),
      held_(purpose == Purpose::call ? Patience::until_stopped : Patience::endless),
      locker_(runtime().isolate),
      handles_(runtime().isolate),
      js_(runtime().isolate, runtime().context.Get(runtime().isolate)),
      outer_(std::exchange(thread.innermost, this)),
      async_mark_(runtime().jobs.mark(js_)) {
  if (!std::exchange(thread.has_entered, true)) admit_thread(js_);
  note_resident(js_, thread);
  if (outer_ != nullptr || !thread.is_settled) context_scope_.emplace(js_.context());
  runtime().was_entered = true;
  run_releases(js_);
  if (outer_ != nullptr) js_.isolate()->SetContinuationPreservedEmbedderDataV2(outer_->suspended_context_);
}

EngineEntry::~EngineEntry() {
  js_.isolate()->SetContinuationPreservedEmbedderDataV2(js_.undefined());
  runtime().jobs.rewind(js_, async_mark_);
  relax_heap_limit(js_);
  if (!is_turn()) runtime().loop.notice_work(js_);
  thread_.innermost = outer_;
  if (outer_ == nullptr && !thread_.is_settled) resident = nullptr;
}

EngineEntry* EngineEntry::current() { return this_thread().innermost; }

CallAbroad::Unnoticed::Unnoticed() { ++this_thread().unnoticed; }

CallAbroad::Unnoticed::~Unnoticed() { --this_thread().unnoticed; }

CallAbroad::CallAbroad(InJs& js, Reason reason)
    : js_(js),
      entry_(*this_thread().innermost),
      aside_((reason == Reason::aside || (reason == Reason::call && this_thread().unnoticed > 0)) &&
             !entry_.is_turn()) {
  Runtime& state = runtime();
  if (entry_.is_turn()) {
    leave_turn(reason);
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
  unlocker_.emplace(state.isolate);
  state.lock.release();
}

[[gnu::noinline]] void CallAbroad::leave_turn(Reason reason) {
  const auto activity = CarriedActivity::current_activity(js_);
  if (reason != Reason::delivery && activity->stopped()) throw activity->stop_reason();
  activity_frame_.emplace(activity);
  runtime().watchdog.go_abroad(activity);
}

CallAbroad::~CallAbroad() {
  Runtime& state = runtime();
  if (entry_.is_turn()) state.watchdog.queue_for_lock();
  state.lock.acquire(Patience::endless);
  unlocker_.reset();
  note_resident(js_, entry_.thread_);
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
