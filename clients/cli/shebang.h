#pragma once

#include <string>
#include <vector>

namespace koine::cli {

bool is_file(const std::string& name);

/// Whether the script is executable, and its #! line is `koine` with exactly these words.
bool is_launched_by(const std::string& script, const std::vector<std::string>& words);

}  // namespace koine::cli
