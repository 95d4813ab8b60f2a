#include "clients/cli/program.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "clients/cli/base/console.h"
#include "clients/cli/base/failure.h"
#include "clients/cli/command_line.h"
#include "clients/cli/link/endpoint.h"

namespace koine::cli {
namespace {

/// The lean program is bin/koine, and the full one lib/koine/koine-full.
std::string installation_prefix(bool is_full) {
  const auto above = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  return is_full ? above.parent_path() : above;
}

bool needs_extras(const Invocation& invocation) {
  if (invocation.command->edits_lines) return true;
  const std::optional<Address> address = chosen_address(invocation.options);
  return address && (address->tls || is_web(*address));
}

[[noreturn]] void hand_over(const std::string& prefix, char** argv) {
  const std::string full = prefix + "/lib/koine/koine-full";
  execv(full.c_str(), argv);
  throw Failure(exit_status::error, with_cause("cannot start " + full, errno));
}

}  // namespace

int run_program(int argc, char** argv, const Extras* extras) {
  const std::vector<int> closed = occupy_standard_descriptors();
  bool json = false;
  try {
    std::optional<Invocation> invocation = parse_command_line({argv + 1, argv + argc});
    if (!invocation) return exit_status::success;
    json = invocation->options.json;
    invocation->prefix = installation_prefix(extras != nullptr);
    invocation->extras = extras;
    invocation->closed_descriptors = closed;
    // A stand-in or a launcher needs no network, and must leave its signals as the next program would inherit them.
    if (invocation->command->language.empty() && !invocation->command->is_front_end) {
      if (extras == nullptr && needs_extras(*invocation)) hand_over(invocation->prefix, argv);
      catch_signals();
    }
    return invocation->command->perform(*invocation);
  } catch (const Failure& failure) {
    failure.report(json);
    return failure.status();
  } catch (const std::exception& error) {
    complain(error.what());
    return exit_status::error;
  }
}

}  // namespace koine::cli
