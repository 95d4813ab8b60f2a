#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/cli/base/waiting.h"

namespace koine::cli {

/// What the command line asks for. The table in ../syntax.cpp says what each member means.
struct Options {
  std::vector<std::string> operands;
  /// What follows `--`, for a command that runs scripts; or an interpreter's arguments.
  std::vector<std::string> script_arguments;

  std::optional<std::string> address;
  std::optional<std::string> token_file;
  std::optional<std::string> ca_file;
  std::optional<std::string> workspace;
  std::optional<std::string> language;
  std::optional<std::string> junit_file;
  std::vector<std::string> environment;
  std::vector<std::string> keywords;
  Timeout timeout;
  bool json = false;
  bool strings = false;
  bool patches = false;
  bool keep_going = false;
  bool detach = false;
  bool follow = false;
  bool fresh = false;

  /// Also set by the flags that imply it.
  bool isolated = false;
  bool common = false;
  bool here = false;
  std::optional<std::string> template_name;
  std::optional<std::string> node;
  std::optional<std::string> folder;
  std::vector<std::string> limits;
  Timeout idle;

  bool private_daemon = false;
  std::vector<std::string> daemon_flags;
};

}  // namespace koine::cli
