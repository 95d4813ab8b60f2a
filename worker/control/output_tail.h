#pragma once

#include <string>
#include <string_view>

namespace koine::control {

/// Adds what a pipe holds now to `text`, up to a pipe's usual size. False once it has no writer left.
bool read_pipe(int pipe, std::string& text);

/// The last few lines, as UTF-8 with no final line break, for a message.
std::string tail_of(std::string_view text);

}  // namespace koine::control
