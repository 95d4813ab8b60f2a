#include "clients/cli/interpreter/stock.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <vector>

#include "clients/cli/base/failure.h"

namespace koine::cli {
namespace {

constexpr std::string_view digits = "0123456789";

bool is_inherited(int descriptor) { return descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0; }

/// The last digits of the text, as in /dev/fd/63 and NODE_CHANNEL_FD=12; -1 if there are none.
int number_ending(std::string_view text) {
  text.remove_prefix(text.find_last_not_of(digits) + 1);
  int number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// Editors and CI runners leak descriptors that nobody is meant to use. So only those count that a shell script can
/// open by number, or that an argument or a variable names.
std::optional<int> descriptor_for_the_program(const std::vector<std::string>& arguments) {
  constexpr int highest_in_shells = 9;
  for (int descriptor = 0; descriptor <= highest_in_shells; ++descriptor) {
    if (is_inherited(descriptor)) return descriptor;
  }
  for (const std::string& argument : arguments) {
    if (const int named = number_ending(argument); is_inherited(named)) return named;
  }
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view before = text.substr(0, text.find_last_not_of(digits) + 1);
    if (!before.ends_with('=') && !before.ends_with("/fd/")) continue;
    if (const int named = number_ending(text); is_inherited(named)) return named;
  }
  return std::nullopt;
}

/// Becomes the first of the programs that exists.
[[noreturn]] void become_first(std::vector<std::string> programs, const std::string& name,
                               std::vector<std::string> arguments) {
  std::vector<char*> argv{nullptr};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  for (std::string& program : programs) {
    argv.front() = program.data();
    execvp(argv.front(), argv.data());
    if (errno != ENOENT && errno != ENOTDIR) {
      throw Failure(exit_status::cannot_start, with_cause("cannot start " + program, errno));
    }
  }
  throw Failure(exit_status::no_program, "there is no " + name + " beside Koine or on PATH");
}

/// Best first. The daemon looks for its runtimes in the same order.
std::vector<std::string> candidates(const std::string& prefix, const std::string& name) {
  std::vector<std::string> programs;
  if (access((prefix + "/conda-meta").c_str(), F_OK) == 0) programs.push_back(prefix + "/bin/" + name);
  programs.insert(programs.end(), {KOINE_TOOLCHAIN_PROGRAMS "/" + name, name});
  if (name == "python") programs.emplace_back("python3");
  return programs;
}

}  // namespace

std::optional<std::string> what_only_stock_inherits(const Invocation& invocation) {
  if (!invocation.closed_descriptors.empty()) {
    return "descriptor " + std::to_string(invocation.closed_descriptors.front()) + " is closed";
  }
  if (const auto descriptor = descriptor_for_the_program(invocation.options.script_arguments)) {
    return "descriptor " + std::to_string(*descriptor) + " is open, and a job gets only the standard three";
  }
  // The terminal does not know the job, so it would not keep it from taking the shell's input.
  if (const pid_t foreground = tcgetpgrp(STDIN_FILENO); foreground > 0 && foreground != getpgrp()) {
    return "the command is in the background of the terminal that is its input";
  }
  return std::nullopt;
}

void become_stock(const Invocation& invocation) {
  const std::string& name = invocation.command->name;
  std::vector<std::string> programs = candidates(invocation.prefix, name);
  if (const std::string active(environment("VIRTUAL_ENV")); name == "python" && !active.empty()) {
    programs.insert(programs.begin(), active + "/bin/python");
  }
  for (const int descriptor : invocation.closed_descriptors) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  become_first(std::move(programs), name, invocation.options.script_arguments);
}

void become_runtime(const std::string& prefix, const std::string& name, std::vector<std::string> arguments) {
  become_first(candidates(prefix, name), name, std::move(arguments));
}

}  // namespace koine::cli
