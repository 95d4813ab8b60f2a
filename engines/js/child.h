#pragma once

namespace koine::js {

/// Notes the settings that Node takes from the environment as it starts, for `adopt_process` to compare.
void note_template_process();
/// In a new child, before the loop runs: parts it from its template and its siblings.
void open_child();
/// As in Engine.
void adopt_process();

}  // namespace koine::js
