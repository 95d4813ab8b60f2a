#pragma once

namespace koine::ruby {

/// Defines what `Koine::Input` is built on.
void define_input();

}  // namespace koine::ruby
