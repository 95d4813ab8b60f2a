#pragma once

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "clients/cli/base/options.h"

namespace koine::cli {

struct Invocation;

/// The flag and its value go to a private daemon as they are.
struct ForDaemon {};

/// This program does nothing about the flag.
struct Unread {};

struct Flag {
  using Target = std::variant<bool Options::*, std::optional<std::string> Options::*,
                              std::vector<std::string> Options::*, Timeout Options::*, ForDaemon, Unread>;

  std::string name;
  std::string letter{};
  /// What the help calls its value; empty for a switch.
  std::string value{};
  std::string help;
  Target target;
};

/// Declared once: parsing, help, completions and the manual page all read this.
struct Command {
  std::string name;
  std::string operands{};
  std::size_t least_operands = 0;
  std::size_t most_operands = 0;
  /// The words that its first operand may be, where they are few.
  std::vector<std::string> choices{};
  std::string summary;
  std::string details{};
  std::vector<std::string> examples;
  std::vector<Flag> flags{};
  int (*perform)(const Invocation&);
  /// It takes `koine.args` after `--`, and starts a private daemon where it finds none.
  bool runs_scripts = false;
  /// It needs a lasting connection, so it reaches an HTTP listener by WebSocket.
  bool converses = false;
  bool edits_lines = false;
  /// On a daemon it has an isolated workspace, unless it is told otherwise.
  bool isolates = false;
  /// Set where it stands in for that language's interpreter. All that follows its name is then the interpreter's.
  std::string language{};
  /// Another program does its work, and parses its flags and operands.
  bool is_front_end = false;
};

}  // namespace koine::cli
