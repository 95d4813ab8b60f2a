#pragma once

#include <string>

#include "engines/common/fork.h"
#include "kobject/activity.h"

namespace koine {

/// Whether a read of standard input on this thread goes to a client.
inline bool client_gives_input() {
  const Activity* activity = in_forked_child() ? nullptr : Activity::current();
  return activity != nullptr && activity->takes_input();
}

/// The client's next line, with its line end if it has one. Empty at the end of input. It waits, so call it abroad.
inline std::string ask_for_line(const Prompt& prompt) {
  Activity* activity = Activity::current();
  return activity != nullptr ? activity->read_line(prompt).value_or("") : "";
}

}  // namespace koine
