#include "clients/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "clients/cli/base/console.h"
#include "clients/cli/base/failure.h"
#include "clients/cli/base/text.h"
#include "clients/cli/help.h"
#include "clients/cli/syntax.h"

namespace koine::cli {
namespace {

using Words = std::vector<std::string>;

Timeout parse_seconds(const Flag& flag, const std::string& text) {
  constexpr double longest = 1e6;
  double seconds = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, problem] = std::from_chars(text.data(), end, seconds);
  const bool in_range = seconds >= 0 && seconds <= longest;
  if (problem != std::errc{} || stop != end || !in_range) {
    throw UsageError(flag.name + " takes a number of seconds from 0 to 1000000, not '" + text + "'");
  }
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

struct Store {
  Options& options;
  const Flag& flag;
  const std::string& value;

  void operator()(bool Options::* member) const { options.*member = true; }
  void operator()(std::optional<std::string> Options::* member) const { options.*member = value; }
  void operator()(Words Options::* member) const { (options.*member).push_back(value); }
  void operator()(Timeout Options::* member) const { options.*member = parse_seconds(flag, value); }
  void operator()(Unread /*unused*/) const {}
  void operator()(ForDaemon /*unused*/) const {
    options.private_daemon = true;
    options.daemon_flags.insert(options.daemon_flags.end(), {flag.name, value});
  }
};

bool looks_like_flag(const std::string& word) {
  const auto name = word.find_first_not_of('-');
  return name != 0 && name != std::string::npos && std::isalpha(static_cast<unsigned char>(word[name])) != 0;
}

/// Stores the flags among the words, and gives the rest. Operands are not declared to CLI11, which would read
/// a JSON array as a list of words.
Words take_flags(const std::vector<Flag>& flags, const Words& words, Options& options) {
  CLI::App parser;
  parser.allow_extras()->set_help_flag();
  for (const Flag& flag : flags) {
    const auto store = [&](const CLI::results_t& values) {
      for (const std::string& value : values) std::visit(Store{options, flag, value}, flag.target);
      return true;
    };
    const std::string names = flag.letter.empty() ? flag.name : flag.letter + ',' + flag.name;
    parser.add_option(names, store)->expected(flag.value.empty() ? 0 : 1)->take_all()->disable_flag_override();
  }
  parser.parse(Words(words.rbegin(), words.rend()));
  return parser.remaining();
}

bool takes_value(const std::string& word) {
  return std::ranges::any_of(commands(), [&](const Command& command) {
    return std::ranges::any_of(command.flags, [&](const Flag& flag) {
      return !flag.value.empty() && (flag.name == word || flag.letter == word);
    });
  });
}

/// Flags may come before the command's name, and before a script's.
Words::iterator first_operand(Words::iterator word, Words::iterator end) {
  while (word != end && *word != "--" && word->size() > 1 && word->starts_with('-')) {
    word += takes_value(*word) && word + 1 != end ? 2 : 1;
  }
  return word;
}

/// Whether the script is executable, and its #! line is `koine` with exactly these words.
bool is_launched_by(const std::string& script, const Words& words) {
  if (!is_file(script) || access(script.c_str(), X_OK) != 0) return false;
  const std::string text = read_input(script);
  const auto line = shebang_words(text);
  const auto koine = std::ranges::find(line, "koine", base_name);
  return koine != line.end() && std::equal(koine + 1, line.end(), words.begin(), words.end());
}

/// Where the system is running a script by its #! line, makes all that follows the script its arguments.
void separate_script_arguments(Words& words) {
  auto operand = first_operand(words.begin(), words.end());
  if (operand == words.end()) return;
  if (*operand == "run") {
    operand = first_operand(operand + 1, words.end());
    if (words.end() - operand < 2 || is_file(operand[1])) return;
    if (!is_launched_by(*operand, Words(words.begin(), operand))) return;
  } else if (find_command(*operand) == nullptr && is_file(*operand)) {
    operand = words.insert(operand, "run") + 1;
  } else {
    return;
  }
  if (operand + 1 == words.end() || operand[1] != "--") words.insert(operand + 1, "--");
}

bool asks(const Words& words, std::string_view letter, std::string_view name) {
  return std::ranges::any_of(words, [&](const std::string& word) { return word == letter || word == name; });
}

const Command& command_named(const std::string& name) {
  const Command* const command = find_command(name);
  if (command == nullptr)
    throw UsageError("'" + name + "' is no command and no file; `koine --help` lists the commands");
  return *command;
}

std::optional<std::string> clash_in(const Options& options) {
  if (options.private_daemon && options.address) return "--connect does not go with a private daemon's options";
  if (options.private_daemon && options.template_name) return "--template does not go with a private daemon's options";
  if (options.private_daemon && options.node) return "--node does not go with a private daemon's options";
  if (options.detach) {
    if (options.private_daemon) return "--detach does not go with a private daemon's options";
    if (options.junit_file) return "--junit does not go with --detach";
    if (!options.workspace) return "--detach needs --workspace NAME, since the command's own workspace ends with it";
  }
  if (!options.isolated) return std::nullopt;
  if (options.common) return "--common does not go with --isolated, --template, --node or --here";
  if (!options.workspace) return std::nullopt;
  return "--workspace does not go with --isolated, --template, --node or --here; `koine workspace open` isolates a "
         "named one";
}

Options parse_options(const Command& command, const Words& words, Words literal) {
  const auto misuse = [&](const std::string& problem) {
    return UsageError(problem + '\n' + usage_line(command) + "\n`koine help " + command.name + "` says more.");
  };
  Options options;
  Words& operands = options.operands;
  try {
    operands = take_flags(command.flags, words, options);
  } catch (const CLI::ParseError& error) {
    throw misuse(error.what());
  }
  if (const auto unknown = std::ranges::find_if(operands, looks_like_flag); unknown != operands.end()) {
    throw misuse(command.name + " has no option " + *unknown + " (put -- before a word that is not one)");
  }
  while (!literal.empty() && (!command.runs_scripts || operands.size() < command.least_operands)) {
    operands.push_back(literal.front());
    literal.erase(literal.begin());
  }
  options.script_arguments = std::move(literal);
  if (operands.size() < command.least_operands) throw misuse("an operand is missing");
  if (operands.size() > command.most_operands)
    throw misuse("'" + operands[command.most_operands] + "' is one too many");
  if (!command.choices.empty() && std::ranges::count(command.choices, operands.front()) == 0) {
    throw misuse("'" + operands.front() + "' is none of " + join(command.choices, ", "));
  }
  options.isolated = options.isolated || options.here || options.template_name || options.node;
  if (const auto clash = clash_in(options)) throw misuse(*clash);
  return options;
}

/// A command that leaves the words after its name to another program.
std::optional<Invocation> as_launcher(Words& words) {
  const auto name = first_operand(words.begin(), words.end());
  const Command* const command = name == words.end() ? nullptr : find_command(*name);
  if (command == nullptr || (command->language.empty() && !command->is_front_end)) return std::nullopt;
  const Words before(words.begin(), name);
  if (asks(before, "-h", "--help")) return std::nullopt;
  Words after(name + 1, words.end());
  if (!command->is_front_end) return Invocation{.command = command, .options = parse_options(*command, before, after)};
  after.insert(after.end(), before.begin(), before.end());
  return Invocation{.command = command, .options = {.script_arguments = std::move(after)}};
}

}  // namespace

std::optional<Invocation> parse_command_line(Words words) {
  if (auto invocation = as_launcher(words)) return invocation;
  separate_script_arguments(words);
  const auto dashes = std::ranges::find(words, "--");
  Words literal(dashes == words.end() ? dashes : dashes + 1, words.end());
  words.erase(dashes, words.end());

  const bool wants_help = asks(words, "-h", "--help");
  const auto name = first_operand(words.begin(), words.end());
  if (name == words.end()) {
    const bool wants_version = asks(words, "-V", "--version");
    if (!wants_help && !wants_version) throw UsageError("a command is missing\n\n" + general_help());
    print_line(wants_help ? general_help() : "koine " KOINE_VERSION);
    return std::nullopt;
  }
  if (*name == "help") {
    print_line(name + 1 == words.end() ? general_help() : command_help(command_named(name[1])));
    return std::nullopt;
  }
  const Command& command = command_named(*name);
  if (wants_help) {
    print_line(command_help(command));
    return std::nullopt;
  }
  words.erase(name);
  return Invocation{.command = &command, .options = parse_options(command, words, std::move(literal))};
}

}  // namespace koine::cli
