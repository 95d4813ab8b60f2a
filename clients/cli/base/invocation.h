#pragma once

#include <unistd.h>

#include <string>
#include <vector>

#include "clients/cli/base/command.h"
#include "clients/cli/base/options.h"

namespace koine::cli {

struct Extras;

struct Invocation {
  const Command* command = nullptr;
  Options options{};
  /// The folder that holds bin/ and lib/.
  std::string prefix{};
  /// Null in the lean program, which hands over before it needs them.
  const Extras* extras = nullptr;
  /// The standard descriptors that the command was started without.
  std::vector<int> closed_descriptors{};
};

/// Whether scripts may have the command's standard input itself. One that read from the REPL's pipe or file would read
/// ahead, and take the rest of the session.
inline bool shares_input(const Invocation& invocation) {
  return !invocation.command->edits_lines || isatty(STDIN_FILENO) != 0;
}

}  // namespace koine::cli
