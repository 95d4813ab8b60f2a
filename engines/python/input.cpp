#include "engines/python/input.h"

#include <map>

#include "engines/common/input.h"
#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "kobject/text.h"

namespace koine::python {
namespace {

PyRef ask_client(InPython& python, Arguments arguments) {
  const Prompt prompt{.text = scrub_utf8(to_string(python, arguments[0])), .password = arguments[1] == Py_True};
  return to_python(python, Bytes{abroad(python, [&] { return ask_for_line(prompt); })});
}

/// A dictionary that lasts as long as the current Activity.
PyRef request_state(InPython& /*python*/, Arguments /*arguments*/) {
  static auto& states = *new std::map<std::weak_ptr<Activity>, PyRef, std::owner_less<>>;
  const ActivityFrame* activity_frame = ActivityFrame::current();
  const std::weak_ptr<Activity> owner = activity_frame != nullptr ? activity_frame->activity() : nullptr;
  if (const auto found = states.find(owner); found != states.end()) return found->second;

  std::vector<PyRef> ended;  // Dropping them may run scripts, so that waits until the table is whole.
  std::erase_if(states, [&](auto& entry) {
    if (entry.first.expired()) ended.push_back(entry.second);
    return entry.first.expired();
  });
  return states[owner] = PyRef::adopt(PyDict_New());
}

}  // namespace

void define_input(InPython& python) {
  define(python, "takes_input", 0,
         [](InPython& /*python*/, Arguments /*arguments*/) { return boolean(client_gives_input()); });
  define(python, "ask_for_line", 2, &ask_client);
  define(python, "request_state", 0, &request_state);
}

}  // namespace koine::python
