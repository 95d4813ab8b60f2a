#pragma once

#include "engines/php/top_level.h"

namespace koine::php {

/// A stream for standard input. Unlike PHP's own, it takes no descriptor, of which each workspace would need one.
php_stream* open_input();

/// Lets the running request read the top level's streams, though an earlier one has met the end of its input.
void renew_input(TopLevel& top_level);

/// Takes over `readline` and `/dev/stdin`, for the requests that take input.
void install_input();

}  // namespace koine::php
