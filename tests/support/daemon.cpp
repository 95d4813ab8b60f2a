#include "tests/support/daemon.h"

namespace koine::test {
namespace {

Command daemon_command(const std::string& address, const TemporaryFolder& folder,
                       const std::vector<std::string>& flags) {
  Command command{.arguments = {koined_program(), "--listen", address},
                  .folder = folder.path(),
                  .environment = {"PATH=/usr/bin:/bin", "CONDA_PREFIX", "GEM_HOME"}};
  if (const char* transport = std::getenv("KOINE_TEST_TRANSPORT")) {
    // The relay takes the daemon's place, and reaches a real one over that transport.
    command.arguments = {std::getenv("KOINE_TEST_NODE"), project_folder() / "tests/net/relay.mjs", transport,
                         "--listen", address};
    command.environment.clear();
  }
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
  return command;
}

}  // namespace

std::string koined_program() {
  // `./dev sanitize` runs these same test programs against a daemon of its own.
  const char* const other = std::getenv("KOINED");
  return other != nullptr ? other : (build_folder() / "bin/koined").string();
}

std::string koine_program() { return build_folder() / "bin/koine"; }

Daemon::Daemon(const std::vector<std::string>& flags) : process_(daemon_command(address(), folder_, flags)) {}

Client Daemon::connect() {
  std::unique_ptr<LineSocket> socket;
  eventually([&] { return (socket = LineSocket::connect(socket_path())) != nullptr || !process_.running(); });
  if (!socket) throw std::runtime_error("the daemon does not listen:\n" + log());
  return Client(std::move(socket));
}

std::vector<std::string> Daemon::languages() {
  std::vector<std::string> names;
  const Json status = connect().ask("status");
  for (const Json& engine : status["engines"]) names.push_back(engine["name"]);
  return names;
}

}  // namespace koine::test
