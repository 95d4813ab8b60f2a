#pragma once

namespace koine::ruby {

/// In a template, where only stack overflows reach the runtimes' handlers: has a crash in Ruby print Ruby's report.
void report_own_crashes();

}  // namespace koine::ruby
