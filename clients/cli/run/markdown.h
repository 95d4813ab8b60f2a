#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace koine::cli {

struct FencedBlock {
  /// The words after the opening fence.
  std::vector<std::string> tags;
  std::string code;
  /// The line of the opening fence, counted from 1.
  int line = 0;
};

/// In order, at any depth of lists and quotes.
std::vector<FencedBlock> fenced_blocks(std::string_view markdown);

}  // namespace koine::cli
