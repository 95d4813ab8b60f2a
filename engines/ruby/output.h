#pragma once

namespace koine::ruby {

void define_output();

/// Gives each request its own `$stdout` and `$stderr`, and each workspace of a shared process its own `$0`.
/// After the glue has loaded.
void take_over_variables();

}  // namespace koine::ruby
