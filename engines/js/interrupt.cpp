#include "engines/js/interrupt.h"

#include <format>
#include <utility>

#include "engines/js/activity.h"
#include "engines/js/heap.h"
#include "engines/js/natives.h"
#include "engines/js/stack.h"
#include "kobject/log.h"

namespace koine::js {
namespace {

/// How long a library's callback may hold the loop for a stopped Activity. It gets that much because it may be serving
/// others, as a pooled connection does after the request that opened it.
constexpr std::chrono::milliseconds library_allowance{100};
/// Between two callbacks only an async hook can hold the loop, and ending it there is a last resort.
constexpr std::chrono::milliseconds hook_allowance{2000};

enum class Heap : std::uint8_t { normal, filled, unwinding };

thread_local Heap heap = Heap::normal;
/// Until then, no entry need look for its thread's `heap`.
std::atomic<bool> was_ever_filled = false;

// These need the lock.
bool loop_is_terminating = false;
bool needs_repair = false;
int guards = 0;

void terminate(InJs& js, const Error& reason) {
  if (CarriedActivity* const carried = CarriedActivity::current(js); carried != nullptr && reason.is_stop())
    carried->condemned = true;
  if (EngineEntry& entry = *EngineEntry::current(); !entry.is_turn()) {
    if (!entry.ending) entry.ending = reason;
  } else {
    loop_is_terminating = true;
    runtime().jobs.shelter(js);
    runtime().jobs.rewind(js, {});
  }
  js.isolate()->TerminateExecution();
}

/// No `finally` block has run, so the glue undoes what Node's would have.
void repair(InJs& js) {
  const v8::HandleScope handles(js.isolate());
  const v8::TryCatch caught(js.isolate());
  from_script(js, [&] { js.glue("repair"); });
}

void cancel_loop_termination(InJs& js) {
  if (!std::exchange(loop_is_terminating, false)) return;
  js.isolate()->CancelTerminateExecution();
  runtime().jobs.rewind(js, {});
  needs_repair = true;
  // The next callback may well be another of the same Activity.
  request_sample();
}

void after_jobs(v8::Isolate* isolate, void* /*data*/) {
  if (EngineEntry* const entry = EngineEntry::current(); entry == nullptr || !entry->is_turn()) return;
  const v8::HandleScope handles(isolate);
  InJs js = InJs::in_callback(isolate);
  cancel_loop_termination(js);
  runtime().jobs.restore(js);
}

Error stop_for_full_heap(InJs& js) {
  Error reason(Fault::exhausted,
               Error::past_limit("JavaScript heap", runtime().settings.heap_bytes, "js.heap_bytes").what());
  log(LogLevel::warn, reason.what());
  CarriedActivity::current_activity(js)->stop(reason);
  return reason;
}

void sample_loop(InJs& js) {
  const auto activity = CarriedActivity::current_activity(js);
  const auto held = runtime().watchdog.charge(activity);
  if (!activity->stopped() || is_editing_queues(js, held < hook_allowance) || is_loading_built_in(js)) return;
  const CarriedActivity* const carried = CarriedActivity::current(js);
  const bool contained = guards != 0 || runtime().jobs.is_running(js);
  if (!contained && held < hook_allowance && is_running_immediates(js)) return;
  if (held >= library_allowance || (contained && carried != nullptr && carried->condemned) || is_script_running(js)) {
    terminate(js, activity->stop_reason());
  }
}

void sample(v8::Isolate* isolate, void* /*data*/) {
  const EngineEntry* const entry = EngineEntry::current();
  if (entry == nullptr) return;
  const v8::HandleScope handles(isolate);
  InJs js = InJs::in_callback(isolate);
  if (heap == Heap::filled) {
    heap = Heap::unwinding;
    terminate(js, stop_for_full_heap(js));
  } else if (entry->is_turn()) {
    sample_loop(js);
  } else if (ActivityFrame* const activity_frame = ActivityFrame::current();
             activity_frame != nullptr && activity_frame->urgency() != Urgency::none) {
    const bool is_polite = activity_frame->urgency() == Urgency::polite;
    if (!is_editing_queues(js, is_polite) && !is_loading_built_in(js)) terminate(js, activity_frame->tell());
  }
}

void on_full_heap() {
  heap = Heap::filled;
  was_ever_filled = true;
  request_sample();
}

/// A stop or an exit in a callback of the loop has no caller to go to.
void report_from_loop(InJs& js, const Error& reason) {
  const CarriedActivity* const carried = CarriedActivity::current(js);
  const bool is_awaited = carried != nullptr && carried->awaited && carried->activity()->pending();
  // A program that listens to its input exits from a listener, and its request would wait for more input.
  if (is_awaited && (runtime().jobs.is_running(js) || carried->activity()->takes_input())) {
    carried->activity()->stop(reason);
  } else if (reason.fault() == Fault::exit) {
    const int status = reason.detail().exit_status;
    log(status == 0 ? LogLevel::info : LogLevel::warn,
        std::format("a JavaScript callback called exit with status {}", status));
    runtime().loop.note_failure(js, status);
  }
}

/// guard(callback, receiver, isTimer, ...arguments) runs a timer or a tick, and says whether its Activity goes on.
Handle guard(InJs& js, const Arguments& arguments) {
  constexpr int own_arguments = 3;
  const bool on_loop = EngineEntry::current() != nullptr && EngineEntry::current()->is_turn();
  const CarriedActivity* const carried = CarriedActivity::current(js);
  if (carried != nullptr && carried->activity()->stopped()) {
    const bool freshly_condemned = carried->condemned && !carried->activity()->past_grace();
    if (freshly_condemned || is_script_function(arguments[0])) return js.boolean(false);
  } else if (carried != nullptr && arguments[2]->IsTrue()) {
    runtime().watchdog.forgive(carried->activity());
  }

  v8::LocalVector<v8::Value> forwarded(js.isolate());
  for (int index = own_arguments; index < arguments.Length(); ++index) forwarded.push_back(arguments[index]);
  ++guards;
  const auto result = arguments[0].As<v8::Function>()->Call(js.context(), arguments[1],
                                                            static_cast<int>(forwarded.size()), forwarded.data());
  --guards;
  const bool terminated = on_loop && loop_is_terminating && js.isolate()->IsExecutionTerminating();
  if (on_loop) cancel_loop_termination(js);
  if (result.IsEmpty() && !terminated) throw Thrown{};
  return js.boolean(true);
}

/// A safe place for a stop that is due, or for a termination that has been asked for, to take effect.
Handle check_running(InJs& js, const Arguments& arguments) {
  if (const EngineEntry* const entry = EngineEntry::current(); entry == nullptr || !entry->is_turn()) {
    if (entry != nullptr && entry->ending) throw Error(*entry->ending);
    check_stop();
    return js.undefined();
  }
  // A library may be serving others.
  if (!arguments[0]->IsTrue() && !loop_is_terminating) return js.undefined();
  const CarriedActivity* const carried = CarriedActivity::current(js);
  if (carried != nullptr && carried->activity()->stopped()) throw carried->activity()->stop_reason();
  return js.undefined();
}

Handle exit_script(InJs& js, const Arguments& arguments) {
  throw Error::exit(check(arguments[0]->Int32Value(js.context())));
}

Handle overflow_heap(InJs& js, const Arguments& /*arguments*/) { throw stop_for_full_heap(js); }

}  // namespace

void prepare_interrupts(InJs& js) {
  js.context()->GetMicrotaskQueue()->AddMicrotasksCompletedCallback(after_jobs);
  lend_room_when_full(js.isolate(), on_full_heap);
}

void request_sample() { runtime().isolate->RequestInterrupt(sample, nullptr); }

void end_script(InJs& js, const Error& reason) {
  if (EngineEntry::current()->is_turn()) report_from_loop(js, reason);
  terminate(js, reason);
  // V8 acts on the request at its next stack check, and the script must not get that far.
  from_script(js, [&] { js.glue("spin"); });
}

void resume_entry(InJs& js) {
  js.isolate()->CancelTerminateExecution();
  repair(js);
  js.isolate()->CancelTerminateExecution();
}

void resume_loop(InJs& js) {
  cancel_loop_termination(js);
  runtime().jobs.restore(js);
  if (std::exchange(needs_repair, false)) repair(js);
}

void relax_heap_limit(InJs& js) {
  if (!was_ever_filled || std::exchange(heap, Heap::normal) == Heap::normal) return;
  // What the script dropped would count as in use, and each full heap would raise the limit for the next.
  js.isolate()->LowMemoryNotification();
  limit_heap(js.isolate(), runtime().settings.heap_bytes, on_full_heap);
}

void add_interrupt_natives(Natives& natives) {
  natives.add<guard>("guard");
  natives.add<check_running>("checkRunning");
  natives.add<exit_script>("exit");
  natives.add<overflow_heap>("overflowHeap");
}

}  // namespace koine::js
