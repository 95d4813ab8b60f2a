#include "engines/python/interrupt.h"

#include <algorithm>
#include <csignal>
#include <vector>

#include "engines/python/crossing.h"
#include "engines/python/internals.h"
#include "kobject/thread.h"

// A stop reaches a thread in two ways at once. A pending exception ends it where it runs bytecode. A signal, for
// which it is made Python's signal thread, ends whatever Ctrl-C would end in the stock interpreter.

namespace koine::python {
namespace {

using namespace std::chrono_literals;

/// How long a library may go on loading after a stop: half an import of numpy would break it for everyone.
constexpr auto import_allowance = 10s;
/// After the first insistent stop, libraries get this long to put their state back as it passes through them.
constexpr auto respite = 10ms;
constexpr auto time_between_respites = 1s;

int wake_signal() { return SIGRTMIN + 5; }

struct ScriptThread;

struct ScriptThreads {
  std::mutex mutex;
  std::vector<ScriptThread*> all;
  /// Notified when a thread has taken its stop, so the next may become the signal thread.
  std::condition_variable told;
  std::size_t turn = 0;
};

ScriptThreads& script_threads() {
  static auto& instance = *new ScriptThreads;
  return instance;
}

/// True while the interrupter holds the mutex and may be using any thread's ActivityFrame. Reading it spares a crossing
/// the mutex.
std::atomic<bool> inspecting = false;

PyObject* stopped = nullptr;

/// Only where the process is one workspace's.
std::atomic<pthread_t> main_thread{};
/// That of the thread that booted Python, which is never freed.
PyThreadState* booting_state = nullptr;

void give_signals_back() {
  if (const pthread_t thread = main_thread; thread != pthread_t{}) set_signal_thread(thread);
}

void wait_for_interrupter() {
  if (inspecting.load() && !in_forked_child()) const std::lock_guard lock(script_threads().mutex);
}

struct ScriptThread {
  const pthread_t id = pthread_self();
  /// Valid while `frame` is set.
  PyThreadState* state = nullptr;
  std::atomic<ActivityFrame*> activity_frame = nullptr;
  std::atomic<Clock::time_point> spared_until{};
  std::atomic<Clock::time_point> respite_until{};
  /// The Activity whose stop was postponed. Only its own thread reads this.
  std::weak_ptr<Activity> owed;

  ScriptThread() {
    if (in_forked_child()) return;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, wake_signal());
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    const std::lock_guard lock(script_threads().mutex);
    script_threads().all.push_back(this);
  }
  ScriptThread(const ScriptThread&) = delete;
  ScriptThread& operator=(const ScriptThread&) = delete;
  ~ScriptThread() {
    if (in_forked_child()) return;
    const std::lock_guard lock(script_threads().mutex);
    std::erase(script_threads().all, this);
  }

  [[nodiscard]] bool stop_is_due() const {
    const ActivityFrame* own = activity_frame.load();
    const Urgency urgency = own != nullptr ? own->urgency() : Urgency::none;
    if (urgency == Urgency::none) return false;
    const auto now = Clock::now();
    return now >= spared_until.load() && (urgency == Urgency::polite || now >= respite_until.load());
  }

  [[nodiscard]] bool owes_stop() const {
    if (owed.expired()) return false;
    const ActivityFrame* own = activity_frame.load();
    return own != nullptr && owed.lock() == own->activity() && Clock::now() >= spared_until.load();
  }

  Error take_stop(ActivityFrame& own) {
    owed.reset();
    const auto now = Clock::now();
    if (own.urgency() == Urgency::insistent && now >= respite_until.load() + time_between_respites) {
      respite_until = now + respite;
    }
    Error reason = own.tell();
    review();
    return reason;
  }

  /// On its own thread: makes the pending exception agree with the ActivityFrame as it is now.
  [[gnu::always_inline]] void review() {
    wait_for_interrupter();
    const ActivityFrame* const own = activity_frame.load(std::memory_order_relaxed);
    const bool may_be_due = own != nullptr && (own->activity()->stopped() || !owed.expired());
    if (may_be_due && (stop_is_due() || owes_stop())) {
      set_pending_exception(state, stopped);
    } else if (std::atomic_ref(state->async_exc).load() == stopped) {
      set_pending_exception(state, nullptr);
    }
  }
};

ScriptThread& find_script_thread() {
  thread_local ScriptThread own;
  return own;
}

const ThreadSlot<ScriptThread, find_script_thread> this_thread;

/// Python makes the instance, with no arguments, on the stopped thread at the moment that it raises. Past the grace
/// the stop stays due, so each handler that catches it is left at its next call or loop.
int initialise_stopped(PyObject* self, PyObject* arguments, PyObject* keywords) {
  return from_script([&](InPython& /*python*/) {
    PyRef reason = PyRef::share(arguments);
    ActivityFrame* activity_frame = this_thread().activity_frame.load();
    if (PyTuple_GET_SIZE(arguments) == 0 && activity_frame != nullptr && activity_frame->activity()->stopped()) {
      reason = PyRef::adopt(PyTuple_Pack(1, text(this_thread().take_stop(*activity_frame).what()).get()));
      give_signals_back();
      script_threads().told.notify_one();
    }
    checked(as_type(PyExc_SystemExit)->tp_init(self, reason.get(), keywords));
  });
}

PyRef on_wake_signal(InPython& /*python*/, Arguments /*arguments*/) {
  if (!this_thread().stop_is_due()) return none();
  PyErr_SetNone(stopped);
  throw_raised();
}

PyRef call_first(Arguments arguments, PyObject* keyword_names = nullptr) {
  if (arguments.empty()) throw Error(Fault::invalid, "there is no function to call");
  return PyRef::adopt(PyObject_Vectorcall(arguments[0], arguments.data() + 1, arguments.size() - 1, keyword_names));
}

PyObject* call_unstoppable(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  return from_script([&](InPython& python) {
    const Attending nobody(python, nullptr);
    return call_first(Arguments(arguments, static_cast<std::size_t>(count)), names);
  });
}

/// Holds this thread's stops back until a moment, for as long as it lives.
class Sparing {
 public:
  explicit Sparing(Clock::time_point until) { set(until); }
  Sparing(const Sparing&) = delete;
  Sparing& operator=(const Sparing&) = delete;
  ~Sparing() { set(before_); }

 private:
  static void set(Clock::time_point until) {
    this_thread().spared_until = until;
    if (this_thread().activity_frame.load() != nullptr) this_thread().review();
  }

  Clock::time_point before_ = this_thread().spared_until.load();
};

bool is_spared() { return this_thread().spared_until.load() != Clock::time_point{}; }

PyRef call_spared(InPython& /*python*/, Arguments arguments) {
  const Sparing sparing(is_spared() ? this_thread().spared_until.load() : Clock::now() + import_allowance);
  return call_first(arguments);
}

PyRef call_unspared(InPython& /*python*/, Arguments arguments) {
  const Sparing sparing(Clock::time_point{});
  return call_first(arguments);
}

void install_wake_signal(InPython& python) {
  // Importing `_signal` takes SIGINT, which is the daemon's.
  struct sigaction interrupt{};
  sigaction(SIGINT, nullptr, &interrupt);
  const auto module = PyRef::adopt(PyImport_ImportModule("_signal"));
  if (interrupt.sa_handler == SIG_DFL) sigaction(SIGINT, &interrupt, nullptr);

  const PyRef handler = native_callable(python, "on_wake_signal", 0, &on_wake_signal);
  PyRef::adopt(PyObject_CallMethod(module.get(), "signal", "iO", wake_signal(), handler.get()));
}

/// Calls `inspect` while no thread can leave its ActivityFrame.
template <class Inspect>
void inspect_threads(const std::unique_lock<std::mutex>& /*lock*/, Inspect&& inspect) {
  inspecting = true;
  inspect();
  inspecting = false;
}

}  // namespace

void define_interrupts(InPython& python) {
  std::array slots{slot(Py_tp_init, &initialise_stopped), PyType_Slot{}};
  stopped = as_object(define_type(python, {.name = "koine.Stopped", .flags = Py_TPFLAGS_DEFAULT, .slots = slots.data()},
                                  PyExc_SystemExit));
  make_immortal(stopped);
  install_wake_signal(python);
  // This thread is about to end, and another could be given its id.
  set_signal_thread(pthread_t{});
  booting_state = PyThreadState_Get();

  define(python, "call_spared", 1, &call_spared);
  define(python, "call_unspared", 1, &call_unspared);
  define(python, "is_spared", 0, [](InPython& /*python*/, Arguments /*arguments*/) { return boolean(is_spared()); });
  static std::array methods{
      PyMethodDef{"call_unstoppable", _PyCFunction_CAST(&call_unstoppable), METH_FASTCALL | METH_KEYWORDS, nullptr},
      PyMethodDef{}};
  checked(PyModule_AddFunctions(runtime().module, methods.data()));
}

PyObject* stopped_type() { return stopped; }

bool stop_is_due(InPython& /*python*/) { return this_thread().stop_is_due() || this_thread().owes_stop(); }

Error take_stop(InPython& /*python*/) { return this_thread().take_stop(*this_thread().activity_frame.load()); }

void postpone_stop(InPython& /*python*/) {
  this_thread().owed = this_thread().activity_frame.load()->activity();
  this_thread().review();
}

ActivityFrame* attended(InPython& /*python*/) { return this_thread().activity_frame.load(std::memory_order_relaxed); }

ActivityFrame* attend(InPython& /*python*/, ActivityFrame* activity_frame) {
  ActivityFrame* const before = begin_to_attend(PyThreadState_GetUnchecked(), activity_frame);
  if (before == activity_frame) return before;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  this_thread().review();
  return before;
}

ActivityFrame* begin_to_attend(PyThreadState* state, ActivityFrame* activity_frame) {
  ScriptThread& self = this_thread();
  ActivityFrame* const before = self.activity_frame.load(std::memory_order_relaxed);
  if (before == nullptr) self.state = state;
  self.activity_frame.store(activity_frame, std::memory_order_release);
  return before;
}

void attend_after_gil_change() {
#if defined(__x86_64__)
  // The GIL's mutex has just been taken, with an instruction that is a full fence there.
  std::atomic_signal_fence(std::memory_order_seq_cst);
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
  this_thread().review();
}

void become_main_thread(InPython& /*python*/) {
  main_thread = pthread_self();
  give_signals_back();
  exchange_main_state(PyThreadState_Get());
}

void resign_as_main_thread() {
  if (main_thread != pthread_self()) return;
  main_thread = pthread_t{};
  set_signal_thread(pthread_t{});
  exchange_main_state(booting_state);
}

bool interrupt_scripts() {
  ScriptThreads& threads = script_threads();
  std::unique_lock lock(threads.mutex);
  std::vector<ScriptThread*> due;
  inspect_threads(lock, [&] {
    for (ScriptThread* thread : threads.all) {
      if (!thread->stop_is_due()) continue;
      set_pending_exception(thread->state, stopped);
      due.push_back(thread);
    }
  });
  if (due.empty()) {
    give_signals_back();
    return false;
  }

  // Only one thread at a time can be the signal thread. The last keeps the role longest, so they take turns at that.
  std::ranges::rotate(due, due.begin() + static_cast<std::ptrdiff_t>(threads.turn++ % due.size()));
  for (ScriptThread* thread : due) {
    bool signalled = false;
    inspect_threads(lock, [&] {
      if (std::ranges::find(threads.all, thread) == threads.all.end() || !thread->stop_is_due()) return;
      set_signal_thread(thread->id);
      signalled = pthread_kill(thread->id, wake_signal()) == 0;
    });
    if (signalled && thread != due.back()) threads.told.wait_for(lock, 2ms);
  }
  return main_thread != pthread_t{};
}

}  // namespace koine::python
