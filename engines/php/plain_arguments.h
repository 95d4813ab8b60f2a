#pragma once

namespace koine::php {

/// Gives a copy of a live list or map to each built-in function that takes arrays, and that would otherwise mistake
/// the proxy for a string or for an object with no properties. Those that take only arrays refuse it by themselves.
void install_plain_arguments();

}  // namespace koine::php
