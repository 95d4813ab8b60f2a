#pragma once

#include <optional>

#include "kobject/error.h"

namespace koine::php {

/// As Engine::run_exit_hooks: the shutdown functions.
std::optional<int> run_exit_hooks();
/// As Engine::finalize: destructors, output buffers, streams, and what extensions' objects still have to write.
std::optional<int> finalize();
/// As Engine::flush: output buffers and streams.
void flush_streams();

/// The exit status of a program that ends with this.
int status_after(const Error& ending);

}  // namespace koine::php
