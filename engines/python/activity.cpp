#include "engines/python/activity.h"

#include <sys/eventfd.h>

#include <map>
#include <system_error>

#include "engines/common/watchdog.h"
#include "engines/python/convert.h"
#include "engines/python/crossing.h"

namespace koine::python {
namespace {

using SharedActivity = std::shared_ptr<Activity>;

/// Python's frames are on the heap, so with no ceiling an endless recursion would take all the daemon's memory.
constexpr std::int64_t deepest_recursion = 1'000'000;

std::atomic<int> loop_alert = -1;
std::atomic<LogicalThread> loop_thread = nullptr;

enum class Place : std::uint8_t { thread, loop };

/// The arguments are an Activity, a function, and a tuple to call it with.
PyRef run_for(InPython& python, Arguments arguments, Place place) {
  const auto call = [&] { return PyRef::adopt(PyObject_CallObject(arguments[1], arguments[2])); };
  if (in_forked_child()) return call();
  ActivityFrame activity_frame(unbox<SharedActivity>(python, arguments[0]));
  // A suspended task hears of its stop by being cancelled, and then needs its steps to clean up.
  if (place == Place::loop && activity_frame.activity()->stopped()) activity_frame.tell();
  const Attending attending(python, &activity_frame);
  return call();
}

PyRef run_on_loop(InPython& python, Arguments arguments) {
  const BudgetWatch watch(unbox<SharedActivity>(python, arguments[0]), "a Python callback held the asyncio loop");
  return run_for(python, arguments, Place::loop);
}

PyRef start_loop_thread(InPython& python, Arguments arguments) {
  const int alert = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (alert < 0) throw std::system_error(errno, std::generic_category(), "the asyncio loop cannot start");
  loop_alert = alert;
  PyObject* turn = Py_NewRef(arguments[0]);
  abroad(python, [&] {
    runtime().host->start_thread([turn, alert] {
      loop_thread = logical_thread();
      enter([&](InPython& /*python*/) { PyRef::adopt(PyObject_CallFunction(turn, "i", alert)); });
    });
  });
  return none();
}

SharedActivity root_of(SharedActivity activity) {
  while (activity->parent()) activity = activity->parent();
  return activity;
}

/// A dictionary that lasts as long as the work of the current workspace. The argument says whether to make a missing
/// one.
PyRef workspace_state(InPython& /*python*/, Arguments arguments) {
  if (is_isolated()) {
    static PyObject* const only = PyDict_New();
    return PyRef::share(only);
  }
  static auto& states = *new std::map<std::weak_ptr<Activity>, PyRef, std::owner_less<>>;
  const ActivityFrame* activity_frame = ActivityFrame::current();
  static auto& latest = *new std::weak_ptr<Activity>;
  // Exit hooks and finalizers run for no workspace, and are still part of a private daemon's one program.
  const bool is_program =
      activity_frame != nullptr && is_private() && !activity_frame->activity()->workspace() && !latest.expired();
  const std::weak_ptr<Activity> owner =
      is_program ? latest.lock() : (activity_frame != nullptr ? root_of(activity_frame->activity()) : nullptr);
  if (const auto found = states.find(owner); found != states.end()) return found->second;
  if (arguments[0] != Py_True) return none();

  std::vector<PyRef> ended;  // Dropping them may run scripts, so that waits until the table is whole.
  std::erase_if(states, [&](auto& entry) {
    if (entry.first.expired()) ended.push_back(entry.second);
    return entry.first.expired();
  });
  latest = owner;
  return states[owner] = PyRef::adopt(PyDict_New());
}

/// For each Activity with work on the shared loop, a dictionary in which the glue notes that work. Guarded by the GIL.
auto& loop_work() {
  static auto& table = *new std::map<std::weak_ptr<Activity>, PyRef, std::owner_less<>>;
  return table;
}

PyRef work_of(InPython& python, Arguments arguments) {
  constexpr std::size_t slack = 64;
  static std::size_t prune_at = slack;
  if (loop_work().size() >= prune_at) {
    std::erase_if(loop_work(), [](const auto& entry) { return entry.first.expired(); });
    prune_at = 2 * loop_work().size() + slack;
  }
  PyRef& work = loop_work()[unbox<SharedActivity>(python, arguments[0])];
  if (!work) work = PyRef::adopt(PyDict_New());
  return work;
}

PyRef take_stopped_work(InPython& /*python*/, Arguments /*arguments*/) {
  auto taken = PyRef::adopt(PyList_New(0));
  std::erase_if(loop_work(), [&](const auto& entry) {
    const SharedActivity activity = entry.first.lock();
    if (activity && !activity->stopped()) return false;
    checked(PyList_Append(taken.get(), entry.second.get()));
    return true;
  });
  return taken;
}

PyRef end_request(InPython& python, Arguments arguments) {
  const Error exit = Error::exit(static_cast<int>(to_integer(python, arguments[0])));
  const ActivityFrame* activity_frame = attended(python);
  if (activity_frame == nullptr) throw Error(exit);
  activity_frame->activity()->stop(exit);
  throw take_stop(python);
}

/// Gives this thread's, after setting it to the argument if there is one.
PyRef recursion_limit(InPython& python, Arguments arguments) {
  PyThreadState& state = *PyThreadState_Get();
  if (!arguments.empty()) {
    const int depth = state.py_recursion_limit - state.py_recursion_remaining;
    const std::int64_t limit = std::min(to_integer(python, arguments[0]), deepest_recursion);
    if (limit <= depth) throw Error(Fault::stack_overflow, "this recursion limit is below the present depth");
    state.py_recursion_limit = static_cast<int>(limit);
    state.py_recursion_remaining = state.py_recursion_limit - depth;
  }
  return integer(state.py_recursion_limit);
}

}  // namespace

void define_activities(InPython& python) {
  define(python, "recursion_limit", 0, &recursion_limit);
  define(python, "current_activity", 0, [](InPython& python, Arguments /*arguments*/) {
    const ActivityFrame* activity_frame = ActivityFrame::current();
    return box(python, activity_frame != nullptr ? activity_frame->activity() : std::make_shared<Activity>());
  });
  define(python, "lasting_activity", 0, [](InPython& python, Arguments /*arguments*/) {
    const Activity* current = Activity::current();
    return box(python, std::make_shared<Activity>(current != nullptr ? current->workspace() : nullptr));
  });
  define(python, "is_of_this_workspace", 1, [](InPython& python, Arguments arguments) {
    const Activity* current = Activity::current();
    return boolean(current != nullptr &&
                   current->workspace() == unbox<SharedActivity>(python, arguments[0])->workspace());
  });
  define(python, "workspace_activity", 1, [](InPython& python, Arguments arguments) {
    return box(python, root_of(unbox<SharedActivity>(python, arguments[0])));
  });
  define(python, "is_stopped", 1, [](InPython& python, Arguments arguments) {
    return boolean(unbox<SharedActivity>(python, arguments[0])->stopped());
  });
  define(python, "is_past_grace", 1, [](InPython& python, Arguments arguments) {
    const auto& activity = unbox<SharedActivity>(python, arguments[0]);
    return boolean(activity->stopped() && activity->past_grace());
  });
  define(python, "run_on_thread", 3,
         [](InPython& python, Arguments arguments) { return run_for(python, arguments, Place::thread); });
  define(python, "run_on_loop", 3, &run_on_loop);
  define(python, "start_loop_thread", 1, &start_loop_thread);
  define(python, "workspace_state", 1, &workspace_state);
  define(python, "work_of", 1, &work_of);
  define(python, "take_stopped_work", 0, &take_stopped_work);
  define(python, "end_request", 1, &end_request);
  define(python, "is_private", 0, [](InPython& /*python*/, Arguments /*arguments*/) { return boolean(is_private()); });
  define(python, "is_isolated", 0,
         [](InPython& /*python*/, Arguments /*arguments*/) { return boolean(is_isolated()); });
  define(python, "is_forked", 0,
         [](InPython& /*python*/, Arguments /*arguments*/) { return boolean(in_forked_child()); });
}

void alert_loop() {
  if (const int alert = loop_alert; alert >= 0) eventfd_write(alert, 1);
}

bool is_private() { return runtime().host->is_private(); }

bool is_isolated() { return runtime().host->is_forkable(); }

bool on_loop_thread() { return loop_thread == logical_thread(); }

}  // namespace koine::python
