#pragma once

namespace koine::ruby {

/// Defines `Koine::BareNames` for every Object and `Koine::BareConstants` for every Module. They answer for the
/// names that Ruby cannot find: a workspace's top-level methods and constants, and other languages' definitions.
/// They are in C++ because only a method with no Ruby frame of its own sees the lexical scope of its caller.
void define_bare_names();

}  // namespace koine::ruby
