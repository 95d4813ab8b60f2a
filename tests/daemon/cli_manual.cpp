// Follows the pages that show `koine` at work.

#include <regex>
#include <sstream>

#include "tests/daemon/cli_support.h"

using namespace koine::test;

namespace {

/// Each "$ " line is a command, and the lines up to the next are what it prints.
void replay(const Shell& shell, const std::string& transcript) {
  // CTest leaves descriptors open that a reader's shell has not, and `koine python` would take them for the program's.
  const std::string as_in_terminal = "exec 2>&1 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-; ";
  std::string printed;
  std::istringstream lines(transcript);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("$ ")) printed += line + '\n' + shell.sh(as_in_terminal + line.substr(2)).out;
  }
  CHECK(printed == transcript);
}

/// Replays the page's `console` blocks, and saves each block whose last tag is a file's name.
void follow(const Shell& shell, const std::string& page) {
  const std::regex opening(R"((`{3,})(\w+)(?:.* (\w+\.\w+))?.*)");
  std::istringstream lines(read_file(project_folder() / "docs" / page));
  int transcripts = 0;
  for (std::string line; std::getline(lines, line);) {
    std::smatch fence;
    if (!std::regex_match(line, fence, opening)) continue;
    std::string block;
    for (std::string inner; std::getline(lines, inner) && inner != fence[1];) block += inner + '\n';
    if (fence[3].matched) shell.save(fence[3], block);
    if (fence[2] != "console") continue;
    replay(shell, block);
    ++transcripts;
  }
  CHECK(transcripts > 0);
}

}  // namespace

TEST_CASE("the manual's commands print what it says") {
  for (const char* const page : {"tutorial.md", "cli.md"}) {
    INFO(page);
    follow(ServedShell(), page);
  }
}

TEST_CASE("the CI guide's commands print what it says, on a daemon with its configuration") {
  const std::string guide = read_file(project_folder() / "docs/guide-ci.md");
  const auto start = guide.find("[template.");
  const TemporaryFolder folder;
  write_file(folder / "ci.toml", guide.substr(start, guide.find("```", start) - start));
  follow(ServedShell({"--config", folder / "ci.toml"}), "guide-ci.md");
}
