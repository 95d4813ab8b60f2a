#include <span>
#include <string>
#include <vector>

#include "clients/cli/base/failure.h"
#include "clients/cli/base/text.h"
#include "clients/cli/commands.h"
#include "clients/cli/syntax.h"

namespace koine::cli {
namespace {

std::string in_single_quotes(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + '\'';
}

std::string command_names() {
  std::vector<std::string> names;
  for (const Command& command : commands()) names.push_back(command.name);
  return join(names, " ");
}

/// Those that may follow its name.
std::span<const Flag> flags_after(const Command& command) {
  return command.language.empty() ? command.flags : std::span<const Flag>();
}

std::string flag_names(const Command& command) {
  std::string names = "--help";
  for (const Flag& flag : flags_after(command)) names += ' ' + flag.name;
  return names;
}

std::string for_bash() {
  std::string script = R"(_koine() {
  local word flags= choices= current=${COMP_WORDS[COMP_CWORD]}
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case $word in
)";
  for (const Command& command : commands()) {
    script += "      " + command.name + ") flags='" + flag_names(command) + "' choices='" + join(command.choices, " ") +
              "'; break ;;\n";
  }
  return script + R"(    esac
  done
  COMPREPLY=()
  if [[ -z $flags ]]; then
    mapfile -t COMPREPLY < <(compgen -W ')" +
         command_names() + R"( --help --version' -- "$current")
  elif [[ $current == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$current")
  elif [[ ${COMP_WORDS[COMP_CWORD-1]} == "$word" ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
  fi
}
complete -o default -F _koine koine)";
}

std::string for_zsh() {
  std::string summaries;
  std::string branches;
  for (const Command& command : commands()) {
    summaries += "    " + in_single_quotes(command.name + ':' + command.summary) + '\n';
    branches += "    " + command.name + ") _arguments --help";
    for (const Flag& flag : flags_after(command)) {
      const std::string value = flag.value.empty() ? "" : ':' + flag.value + ":_files";
      branches += " \\\n      " + in_single_quotes('*' + flag.name + '[' + flag.help + ']' + value);
    }
    if (!command.choices.empty()) branches += " '1: :(" + join(command.choices, " ") + ")'";
    branches += " '*: :_files' ;;\n";
  }
  return "#compdef koine\n_koine() {\n  local -a summaries=(\n" + summaries + R"(  )
  if ((CURRENT == 2)); then
    _describe command summaries
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
)" + branches +
         R"(  esac
}
if [[ $funcstack[1] == _koine ]]; then _koine "$@"; else compdef _koine koine; fi)";
}

std::string choices_for_fish(const Command& command) {
  const std::string choices = join(command.choices, " ");
  return "complete -c koine -f -n '__fish_seen_subcommand_from " + command.name +
         "; and not __fish_seen_subcommand_from " + choices + "' -a '" + choices + '\'';
}

std::string for_fish() {
  std::vector<std::string> lines;
  for (const Command& command : commands()) {
    lines.push_back("complete -c koine -f -n __fish_use_subcommand -a " + command.name + " -d " +
                    in_single_quotes(command.summary));
    if (!command.choices.empty()) lines.push_back(choices_for_fish(command));
    for (const Flag& flag : flags_after(command)) {
      lines.push_back("complete -c koine -n '__fish_seen_subcommand_from " + command.name + "' -l " +
                      flag.name.substr(2) + (flag.letter.empty() ? "" : " -s " + flag.letter.substr(1)) +
                      (flag.value.empty() ? "" : " -r") + " -d " + in_single_quotes(flag.help));
    }
  }
  return join(lines, "\n");
}

std::string script_for(const std::string& shell) {
  if (shell == "bash") return for_bash();
  return shell == "zsh" ? for_zsh() : for_fish();
}

}  // namespace

int completions(const Invocation& invocation) {
  print_line(script_for(invocation.options.operands.front()));
  return exit_status::success;
}

}  // namespace koine::cli
