#pragma once

#include "engines/php/zend.h"

extern "C" {
#include <SAPI.h>
}

namespace koine::php {

/// Sends `echo` to the request's standard output, and warnings and `error_log` to its standard error.
void route_output(sapi_module_struct& sapi);

/// Makes php://stdout and php://stderr the request's streams too.
void install_standard_streams();

/// STDIN, STDOUT and STDERR for the current realm, so that closing one harms no other.
void define_standard_streams();

/// Flushes what `ob_start` has left open, which would otherwise swallow the next request's output.
void end_output_buffers();

}  // namespace koine::php
