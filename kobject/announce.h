#pragma once

#include <string>

#include "kobject/kobject.h"

namespace koine {

// What a hooked object's engine calls around an assignment: in pairs, on the writer's thread, holding no lock.
// They read the old and the new value through `get`, and run the observers.

void will_change(KObject& object, const std::string& key);
void did_change(KObject& object, const std::string& key);
/// In place of `did_change`, when the assignment raised.
void abandon_change(KObject& object, const std::string& key);

}  // namespace koine
