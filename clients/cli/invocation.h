#pragma once

#include <string>

#include "clients/cli/options.h"
#include "clients/cli/syntax.h"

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
