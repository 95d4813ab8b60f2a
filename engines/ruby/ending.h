#pragma once

#include <optional>

#include "engines/ruby/crossing.h"

namespace koine::ruby {

// Ruby ends as its own command does, but in two steps. Hold no engine's lock.

/// Runs the exit hooks on this thread, once, and gives the status that they asked for. Ruby stays usable.
std::optional<int> begin_ending();
/// Ends threads, runs finalizers and completes files. Nothing can enter Ruby afterwards.
/// Where a signal ended the program, it ends the process too.
void finish_ending();

/// Makes `exception` what the exit hooks see as `$!`, and gives the status that it asks for.
int note_program_failure(InRuby& ruby, VALUE exception);

/// For any thread.
bool has_ended();

void define_ending();

}  // namespace koine::ruby
