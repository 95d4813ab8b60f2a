#include "clients/cli/help.h"

#include <algorithm>
#include <utility>

#include "clients/cli/base/text.h"

namespace koine::cli {
namespace {

using Rows = std::vector<std::pair<std::string, std::string>>;

constexpr std::size_t page_width = 80;
constexpr std::size_t widest_term = 26;

/// For text that starts at column `margin`.
std::string wrap(std::string_view text, std::size_t margin) {
  std::string wrapped;
  std::size_t column = margin;
  for (const std::string_view word : split(text, " ")) {
    if (!wrapped.empty()) {
      const bool fits = column + 1 + word.size() <= page_width;
      wrapped += fits ? " " : '\n' + std::string(margin, ' ');
      column = fits ? column + 1 : margin;
    }
    wrapped += word;
    column += word.size();
  }
  return wrapped;
}

std::string table(const std::string& title, const Rows& rows) {
  std::size_t width = 0;
  for (const auto& [term, meaning] : rows) width = std::clamp(term.size(), width, widest_term);
  const std::size_t margin = width + 4;
  std::string text = title + ':';
  for (const auto& [term, meaning] : rows) {
    text += "\n  " + term;
    text += term.size() <= width ? std::string(width + 2 - term.size(), ' ') : '\n' + std::string(margin, ' ');
    text += wrap(meaning, margin);
  }
  return text;
}

}  // namespace

std::string usage_line(const Command& command) {
  if (!command.language.empty()) return "Usage: koine [OPTION...] " + command.name + ' ' + command.operands;
  return "Usage: koine " + command.name + (command.flags.empty() ? "" : " [OPTION...]") +
         (command.operands.empty() ? "" : ' ' + command.operands);
}

std::string general_help() {
  Rows summaries;
  for (const Command& command : commands()) summaries.emplace_back(command.name, command.summary);
  return join({"Usage: koine COMMAND [OPTION...] [OPERAND...]\n       koine [OPTION...] FILE [ARGUMENT...]",
               wrap("Runs code in the Koine daemon, and reads and writes its registry. With no address given and no "
                    "daemon at the default one, eval, run and repl start their own. The second form runs one file, as "
                    "a #! line does. `koine help COMMAND` shows a command's options.",
                    0),
               table("Commands", summaries),
               table("Environment", {{"KOINE_ADDRESS", "The daemon's address, where --connect gives none"},
                                     {"KOINE_TOKEN", "The token, where --token-file gives none"},
                                     {"KOINE_TEMPLATE", "An isolated job's template, where --template gives none"},
                                     {"KOINE_VERBOSE", "If 1, python, node and ruby say where the program ran"},
                                     {"NO_COLOR", "If set, errors are never coloured"}}),
               table("Exit status",
                     {{"0", "Success"},
                      {"1", "A script raised an error, or the daemon refused"},
                      {"2", "Wrong usage"},
                      {"69", "No daemon"},
                      {"124", "Timed out"},
                      {"130", "Interrupted"},
                      {"other",
                       "The status that a script or its exit hook asked for, or 128 plus the signal that killed it"}})},
              "\n\n");
}

std::string command_help(const Command& command) {
  Rows flags;
  for (const Flag& flag : command.flags) {
    const std::string names = (flag.letter.empty() ? "    " : flag.letter + ", ") + flag.name;
    flags.emplace_back(flag.value.empty() ? names : names + ' ' + flag.value, flag.help);
  }
  flags.emplace_back("-h, --help", "Show this help");
  return join({usage_line(command), wrap(command.summary + ". " + command.details, 0), table("Options", flags),
               "Examples:\n  " + join(command.examples, "\n  ")},
              "\n\n");
}

}  // namespace koine::cli
