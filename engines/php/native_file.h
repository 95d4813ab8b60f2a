#pragma once

#include <optional>

#include "engines/php/crossing.h"

namespace koine::php {

/// Of an object or resource: `path` for an SplFileInfo, and `file` for an SplFileObject or an open stream.
Role role_of(const zval* value);

// These take a value whose role is `file`.

/// Answers the operators of a file, and `enter` and `leave`.
std::optional<Value> operate_on_file(InPhp& php, zval* file, const Operation& operation);
/// An SplFileObject is only flushed, since PHP cannot close one.
void close_file(InPhp& php, zval* file);
Ref iterate_lines(Ref file);

/// Marks a stream in whose mode PHP has put a `b` that no script asked for.
void mark_as_text(php_stream* stream);
void install_native_files();

}  // namespace koine::php
