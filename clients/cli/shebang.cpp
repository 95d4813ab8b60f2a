#include "clients/cli/shebang.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "clients/cli/console.h"
#include "clients/cli/text.h"

namespace koine::cli {

bool is_file(const std::string& name) {
  struct stat details{};
  return stat(name.c_str(), &details) == 0 && S_ISREG(details.st_mode);
}

bool is_launched_by(const std::string& script, const std::vector<std::string>& words) {
  if (!is_file(script) || access(script.c_str(), X_OK) != 0) return false;
  const std::string text = read_input(script);
  const auto line = shebang_words(text);
  const auto koine = std::ranges::find(line, "koine", base_name);
  return koine != line.end() && std::equal(koine + 1, line.end(), words.begin(), words.end());
}

}  // namespace koine::cli
