// The commands that start a program written in Python or JavaScript.

#include <cstdlib>

#include "clients/cli/commands.h"
#include "clients/cli/interpreter/stock.h"

namespace koine::cli {
namespace {

[[noreturn]] void launch(const Invocation& invocation, const std::string& runtime, std::vector<std::string> words) {
  const std::vector<std::string>& arguments = invocation.options.script_arguments;
  words.insert(words.end(), arguments.begin(), arguments.end());
  setenv("KOINE_COMMAND", (invocation.prefix + "/bin/koine").c_str(), 1);
  become_runtime(invocation.prefix, runtime, std::move(words));
}

}  // namespace

int kernel(const Invocation& invocation) {
  // Jupyter passes on its own PYTHONPATH and PYTHONHOME, which may be another version's.
  launch(invocation, "python", {"-I", invocation.prefix + "/libexec/koine/kernel"});
}

int mcp(const Invocation& invocation) {
  launch(invocation, "node", {invocation.prefix + "/libexec/koine/mcp/main.js"});
}

}  // namespace koine::cli
