#pragma once

#include "engines/php/zend.h"
#include "kobject/activity.h"

extern "C" {
#include <SAPI.h>
}

namespace koine::php {

/// To the request, or in a forked child to the stream itself.
void write_to(Stream stream, std::string_view text);

/// Sends `echo` to the request's standard output, and warnings and `error_log` to its standard error.
void route_output(sapi_module_struct& sapi);

/// Makes php://stdout and php://stderr the request's streams too.
void install_standard_streams();

/// STDIN, STDOUT and STDERR for the current top level, so that closing one harms no other.
void define_standard_streams();

/// Flushes what `ob_start` has left open, which would otherwise swallow the next request's output.
void end_output_buffers_of_call();
/// Leaves them open instead, as one program does for its shutdown functions and destructors.
void keep_output_buffers(bool keep);

}  // namespace koine::php
