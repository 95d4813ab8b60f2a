#include "engines/ruby/threads.h"

#include <ruby/debug.h>
#include <ruby/thread.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "engines/ruby/convert.h"
#include "engines/ruby/ending.h"
#include "engines/ruby/errors.h"
#include "engines/ruby/interrupt.h"
#include "engines/ruby/runtime.h"
#include "kobject/log.h"

namespace koine::ruby {
namespace {

using namespace std::chrono_literals;
using Task = std::function<void(InRuby&)>;
using Carried = Box<std::shared_ptr<Activity>>;

struct Threads {
  /// Guarded by the GVL.
  std::unordered_map<VALUE, ThreadState*> known;
  rb_postponed_job_handle_t give_way = POSTPONED_JOB_HANDLE_INVALID;

  std::mutex mutex;
  std::condition_variable task_added;
  std::deque<Task> tasks;
};

Threads& threads() {
  static auto* const instance = new Threads;
  return *instance;
}

/// Makes the current thread known while it lives.
class ThreadRegistration {
 public:
  ThreadRegistration(InRuby& ruby, Role role) : state_(ruby.thread()), thread_(ruby, rb_thread_current()) {
    state_.role = role;
    threads().known[thread_.get()] = &state_;
  }
  ThreadRegistration(const ThreadRegistration&) = delete;
  ThreadRegistration& operator=(const ThreadRegistration&) = delete;
  ~ThreadRegistration() {
    threads().known.erase(thread_.get());
    state_ = {};
  }

 private:
  ThreadState& state_;
  Root thread_;
};

/// A name without an @ is hidden from scripts.
ID daemon_mark() { return rb_intern("koine_daemon_thread"); }

/// Says that `thread` is no script's, even before it has begun to run.
VALUE hide_thread(InRuby& /*ruby*/, VALUE thread) { return rb_ivar_set(thread, daemon_mark(), Qtrue); }

void add_task(Task task) {
  const std::lock_guard lock(threads().mutex);
  threads().tasks.push_back(std::move(task));
  threads().task_added.notify_one();
}

Task next_task() {
  Threads& all = threads();
  std::unique_lock lock(all.mutex);
  all.task_added.wait(lock, [&] { return !all.tasks.empty(); });
  Task task = std::move(all.tasks.front());
  all.tasks.pop_front();
  return task;
}

VALUE run_service_thread(void* /*nothing*/) {
  return from_script([](InRuby& ruby) -> VALUE {
    const ThreadRegistration registration(ruby, Role::service);
    while (true) {
      try {
        abroad(ruby, next_task, Reach::daemon)(ruby);
      } catch (const Jump& jump) {
        log(LogLevel::error, error_from(ruby, jump.rescue(ruby)).report());
      }
    }
  });
}

VALUE run_worker(void* given) {
  return from_script([&](InRuby& ruby) {
    const std::unique_ptr<std::function<void()>> body(static_cast<std::function<void()>*>(given));
    const ThreadRegistration registration(ruby, Role::worker);
    const auto run = [](void* work) -> void* {
      // An exception that passed through Ruby's frames would come out with no GVL.
      try {
        std::exchange(*static_cast<std::function<void()>*>(work), nullptr)();
      } catch (...) {
        log(LogLevel::error, "a worker thread failed: " + current_error().report());
      }
      return work;
    };
    ruby.thread().outside = true;
    while (rb_nogvl(run, body.get(), nullptr, nullptr, RB_NOGVL_INTR_FAIL) == nullptr) check_interrupts(ruby);
    return Qnil;
  });
}

/// Gives Ruby's error where the system is out of threads.
std::optional<Error> create_worker(InRuby& ruby, const std::function<void()>& body) {
  auto* const given = new std::function<void()>(body);
  try {
    protect(ruby, [&] { return hide_thread(ruby, rb_thread_create(run_worker, given)); });
    return std::nullopt;
  } catch (const Jump& jump) {
    delete given;
    return error_from(ruby, jump.rescue(ruby));
  }
}

/// The work still has to be done, so this tries again until some thread has ended.
void create_worker_later(const std::function<void()>& body) {
  add_task([body](InRuby& ruby) {
    abroad(ruby, [] { std::this_thread::sleep_for(100ms); }, Reach::daemon);
    if (create_worker(ruby, body)) create_worker_later(body);
  });
}

/// Runs on the thread that holds the GVL. Unlike Thread.pass it takes no interrupt, which a job would swallow.
void give_way(void* /*nothing*/) {
  if (this_thread().role == Role::service) return;
  // A thread that came back at once would be given the GVL again, ahead of those that wait.
  const auto linger = [](void*) -> void* {
    std::this_thread::sleep_for(100us);
    return nullptr;
  };
  rb_nogvl(linger, nullptr, nullptr, nullptr, RB_NOGVL_INTR_FAIL);
}

VALUE current_activity(InRuby& /*ruby*/) {
  const ActivityFrame* activity_frame = ActivityFrame::current();
  return activity_frame == nullptr ? Qnil : Carried::make(opaque_class(), activity_frame->activity());
}

/// Moves a script's thread to another Activity, or to none. Under foreign frames it keeps the one it has.
VALUE work_for(InRuby& ruby, VALUE activity) {
  ThreadState& thread = ruby.thread();
  if (thread.carried == nullptr || thread.call_abroad != nullptr) return Qnil;
  thread.activity_frame = nullptr;
  thread.carried->reset();
  if (const auto* carried = Carried::open(activity)) thread.activity_frame = &thread.carried->emplace(*carried);
  deliver_due_interrupts(ruby);
  return Qnil;
}

/// Runs the block as the whole life of a script's thread.
VALUE carry(InRuby& ruby, VALUE activity) {
  std::optional<ActivityFrame> activity_frame;
  const ThreadRegistration registration(ruby, Role::script);
  ruby.thread().carried = &activity_frame;
  VALUE result = Qnil;
  escapable(ruby, [&] {
    work_for(ruby, activity);
    result = protect(ruby, [] { return rb_yield_values(0); });
  });
  return result;
}

VALUE is_daemon_thread(InRuby& /*ruby*/, VALUE thread) { return boolean(RTEST(rb_attr_get(thread, daemon_mark()))); }

VALUE current_barrier(InRuby& ruby) { return SIZET2NUM(ruby.thread().barrier); }

VALUE is_forked(InRuby& /*ruby*/) { return boolean(in_forked_child()); }
VALUE is_private(InRuby& /*ruby*/) { return boolean(host().is_private()); }
VALUE is_isolated(InRuby& /*ruby*/) { return boolean(host().is_forkable()); }

}  // namespace

ThreadState& find_thread_state() {
  thread_local ThreadState state;
  return state;
}

ThreadState* state_of(InRuby& /*ruby*/, VALUE thread) {
  const auto found = threads().known.find(thread);
  return found == threads().known.end() ? nullptr : found->second;
}

VALUE urgent_threads(InRuby& /*ruby*/) {
  const VALUE all = rb_ary_new();
  for (const auto& [thread, state] : threads().known) {
    if (state->urgency() != Urgency::none) rb_ary_push(all, thread);
  }
  return all;
}

void register_main_thread(InRuby& ruby) {
  static const auto* const main_thread [[maybe_unused]] = new ThreadRegistration(ruby, Role::service);
  hide_thread(ruby, rb_thread_current());
}

void start_service_thread(InRuby& ruby) {
  protect(ruby, [&] { return hide_thread(ruby, rb_thread_create(run_service_thread, nullptr)); });
}

void forget_other_threads(InRuby& ruby) {
  Threads& all = threads();
  ruby.thread().is_main = true;
  std::erase_if(all.known, [&](const auto& entry) { return entry.second != &ruby.thread(); });
  // The template's service thread still counts as waiting on these, so they cannot even be destroyed.
  std::construct_at(&all.mutex);
  std::construct_at(&all.task_added);
  all.tasks.clear();
}

void start_worker(std::function<void()> body) {
  if (has_ended()) return std::thread(std::move(body)).detach();
  add_task([body = std::move(body)](InRuby& ruby) {
    const auto refusal = create_worker(ruby, body);
    if (!refusal) return;
    log(LogLevel::error, refusal->report());
    create_worker_later(body);
  });
}

void start_last_worker(std::function<void()> body) {
  if (has_ended()) return start_worker(std::move(body));
  add_task([body = std::move(body)](InRuby& ruby) {
    if (create_worker(ruby, body)) protect(ruby, [&] { return run_worker(new std::function<void()>(body)); });
  });
}

void ask_service_thread(void (*task)(InRuby&)) {
  // The promise is ready when the task is destroyed, however the task ended.
  auto done = std::make_shared<std::promise<void>>();
  const std::future<void> finished = done->get_future();
  add_task([task, done = std::move(done)](InRuby& ruby) { task(ruby); });
  // Left alone, each script ahead of the service thread would keep the GVL for a whole time slice.
  while (finished.wait_for(250us) != std::future_status::ready) rb_postponed_job_trigger(threads().give_way);
}

void define_threads() {
  threads().give_way = rb_postponed_job_preregister(0, give_way, nullptr);
  define_native<current_activity>("activity");
  define_native<work_for>("work_for");
  define_native<carry>("carry");
  define_native<hide_thread>("hide_thread");
  define_native<is_daemon_thread>("daemon_thread?");
  define_native<current_barrier>("barrier");
  define_native<is_forked>("forked?");
  define_native<is_private>("private?");
  define_native<is_isolated>("isolated?");
}

}  // namespace koine::ruby
