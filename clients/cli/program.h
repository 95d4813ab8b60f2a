#pragma once

namespace koine::cli {

struct Extras;

/// With no extras, replaces this process by `koine-full` if the command needs them.
int run_program(int argc, char** argv, const Extras* extras);

}  // namespace koine::cli
