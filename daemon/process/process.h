#pragma once

#include <string_view>

#include "daemon/settings.h"

namespace koine {

/// Makes the process fit to host scripts: descriptors, signals, stacks and limits. Call it before any thread starts.
void prepare_process(const Settings& settings);

/// A copy of standard error that no script knows of, and so none closes.
int log_descriptor();

/// A script may have closed a standard descriptor, whose number then goes to the next socket. This moves such a
/// socket away, so that nothing printed can enter the protocol. Returns its number.
int away_from_standard_descriptors(int descriptor);

/// Writes all of `bytes`, or as much as the descriptor takes before it fails. Then it returns false, with the cause
/// in errno. Safe in a signal handler.
bool write_fully(int descriptor, std::string_view bytes);

}  // namespace koine
