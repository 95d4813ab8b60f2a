#pragma once

#include <string_view>

namespace koine {

/// Makes the process fit to host scripts: descriptors, signals, stacks and limits. Call it before any thread starts.
/// Unless it `keeps_streams`, standard input becomes empty and standard output goes to the log.
void prepare_process(bool keeps_streams);
/// The same for a template and its children, whose signal handlers are their scripts' own, and so outlast a fork.
void prepare_worker_process();

/// A copy of standard error that no script knows of, and so none closes.
int log_descriptor();

/// Moves a new descriptor past FD_SETSIZE where the limit allows, and in any case off a standard descriptor that a
/// script has closed, so that nothing printed can enter the protocol. Returns its number.
int out_of_scripts_way(int descriptor);

/// Writes all of `bytes`, or as much as the descriptor takes before it fails. Then it returns false, with the cause
/// in errno. Safe in a signal handler.
bool write_fully(int descriptor, std::string_view bytes);

}  // namespace koine
