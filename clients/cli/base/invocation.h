#pragma once

#include <string>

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
};

}  // namespace koine::cli
