#include "engines/python/look_up.h"

#include <ctime>

#include "engines/common/watchdog.h"
#include "engines/python/crossing.h"

namespace koine::python {
namespace {

using namespace std::chrono_literals;

/// For one look-up after a stop, and for all of them: native code may loop over proxies without end.
constexpr auto patience = 50ms;
constexpr auto patience_in_all = 200ms;

/// To the kernel's tick, at a fifth of the cost.
Clock::duration coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

/// Stands in for a stopped Activity during one look-up.
class LookUpActivity final : public Activity {
 public:
  explicit LookUpActivity(std::shared_ptr<Activity> stopped)
      : Activity(stopped->workspace(), {}, stopped->caller()), stopped_(std::move(stopped)) {}

  void write(Stream stream, std::string_view text) override { stopped_->write(stream, text); }
  [[nodiscard]] std::optional<std::chrono::milliseconds> callback_budget() const override { return patience; }

 private:
  std::shared_ptr<Activity> stopped_;
};

/// For a `catch (...)`: whether what is in flight is a stop, and `activity` has had one.
bool is_stop_of(const Activity& activity) {
  if (!activity.stopped()) return false;
  try {
    throw;
  } catch (const Raised& raised) {
    return PyErr_GivenExceptionMatches(raised.exception.get(), stopped_type()) != 0;
  } catch (const Error& error) {
    return error.is_stop();
  } catch (...) {
    return false;
  }
}

PyRef read_despite_stop(InPython& python, const std::shared_ptr<Activity>& activity, FunctionRef<PyRef()> read) {
  thread_local std::weak_ptr<Activity> reprieved;
  thread_local Clock::time_point until;
  if (std::exchange(reprieved, activity).lock() != activity) until = Clock::now() + patience_in_all;
  if (Clock::now() < until) {
    ActivityFrame activity_frame(std::make_shared<LookUpActivity>(activity));
    try {
      const BudgetWatch watch(activity_frame.activity(), "a look-up through a proxy ran after a stop");
      const Attending attending(python, &activity_frame);
      return read();
    } catch (...) {
      if (!is_stop_of(*activity_frame.activity())) throw;
      // Native code that swallows the failure would otherwise wait as long again for each object.
      until = {};
    }
  }
  throw take_stop(python);
}

/// The arguments are a method and, if even a slow look-up must not fail, its result in that case.
PyRef as_look_up(InPython& python, Arguments given) {
  const auto method = PyRef::share(given[0]);
  const auto stand_in = PyRef::share(given.size() > 1 ? given[1] : nullptr);
  const auto call = [method, stand_in](InPython& python, Arguments arguments) {
    try {
      return look_up(python, [&] {
        return PyRef::adopt(PyObject_Vectorcall(method.get(), arguments.data(), arguments.size(), nullptr));
      });
    } catch (...) {
      const ActivityFrame* activity_frame = attended(python);
      if (!stand_in || activity_frame == nullptr || !is_stop_of(*activity_frame->activity())) throw;
      postpone_stop(python);
      return PyRef::share(stand_in.get());
    }
  };
  return PyRef::adopt(PyInstanceMethod_New(native_callable(python, "look_up", 1, call).get()));
}

}  // namespace

void define_look_ups(InPython& python) { define(python, "look_up", 1, &as_look_up); }

PyRef look_up(InPython& python, FunctionRef<PyRef()> read) {
  const ActivityFrame* activity_frame = attended(python);
  if (activity_frame == nullptr || in_forked_child()) return read();
  if (!stop_is_due(python)) {
    const auto start = coarse_time();
    try {
      return read();
    } catch (...) {
      if (!is_stop_of(*activity_frame->activity()) || coarse_time() - start > patience) throw;
      postpone_stop(python);
    }
  }
  return read_despite_stop(python, activity_frame->activity(), read);
}

}  // namespace koine::python
