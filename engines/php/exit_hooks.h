#pragma once

#include <optional>

#include "kobject/error.h"

namespace koine::php {

/// As Engine::run_exit_hooks. It ends every realm as PHP ends a program: shutdown functions, destructors, output
/// buffers, streams, and what extensions' objects still have to write. The code stays, for other languages' hooks.
std::optional<int> run_exit_hooks();

/// The exit status of a program that ends with this.
int status_after(const Error& ending);

}  // namespace koine::php
