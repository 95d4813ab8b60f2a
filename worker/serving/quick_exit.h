#pragma once

namespace koine {

/// As `_Exit`. But the kernel takes milliseconds to unmap a template's memory before it tells anyone of the end, so
/// where nobody could see a difference, a sibling process holds the memory until afterwards. The keeper must not be
/// counting this process's descendants or memory.
[[noreturn]] void exit_ahead_of_memory(int status);

}  // namespace koine
