#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace koine::cli {

struct Completions {
  /// The word before the cursor, and what may replace it.
  std::string prefix;
  std::vector<std::string> matches;
};

/// Is given the line up to the cursor. Must not throw, as a C library calls it.
using Completer = std::function<Completions(const std::string&)>;

class LineEditor {
 public:
  virtual ~LineEditor() = default;

  /// A line with no line ending, or several that were pasted, or nothing at the end of input. It takes no more from
  /// standard input than it gives. Throws Interrupted.
  virtual std::optional<std::string> read_line(const std::string& prompt) = 0;
};

}  // namespace koine::cli
