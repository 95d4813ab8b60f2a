#include <doctest/doctest.h>

#include <csignal>

#include "tests/support/daemon.h"

using namespace koine::test;
namespace fs = std::filesystem;

TEST_CASE("the socket is its owner's alone, and goes on SIGTERM") {
  Daemon daemon;
  CHECK(daemon.connect().ask("ping") == "pong");
  CHECK(fs::status(daemon.socket_path()).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  daemon.process().signal(SIGTERM);
  CHECK(daemon.process().wait() == 0);
  CHECK_FALSE(fs::exists(daemon.socket_path()));
}

TEST_CASE("a live socket is refused, and a stale one is replaced") {
  Daemon first({"--engines", "python"});
  first.connect().ask("ping");
  const Command again{.arguments = {koined_program(), "--listen", first.address(), "--engines", "python"}};
  const Finished refused = run(again);
  CHECK(refused.status == 1);
  CHECK(refused.err.find("already listening") != std::string::npos);
  CHECK(first.connect().ask("ping") == "pong");

  first.process().signal(SIGKILL);
  first.process().wait();
  const Process second(again);
  CHECK(eventually([&] { return LineSocket::connect(first.socket_path()) != nullptr; }));
}

TEST_CASE("a file that is no socket is left alone") {
  const TemporaryFolder folder;
  write_file(folder / "notes", "precious");
  CHECK(run({.arguments = {koined_program(), "--listen", "unix:" + (folder / "notes").string()}}).status == 1);
  CHECK(read_file(folder / "notes") == "precious");
}

TEST_CASE("with no address it listens in the runtime folder, or else in a private temporary one") {
  const TemporaryFolder folder;
  const std::vector<std::string> arguments{koined_program(), "--engines", "python"};
  const Process with({.arguments = arguments, .environment = {"XDG_RUNTIME_DIR=" + folder.path().string()}});
  CHECK(eventually([&] { return LineSocket::connect(folder / "koine.sock") != nullptr; }));

  const Process without(
      {.arguments = arguments, .environment = {"XDG_RUNTIME_DIR", "TMPDIR=" + folder.path().string()}});
  const fs::path own = folder / ("koine-" + std::to_string(getuid()));
  CHECK(eventually([&] { return LineSocket::connect(own / "koine.sock") != nullptr; }));
  CHECK(fs::status(own).permissions() == fs::perms::owner_all);
}

TEST_CASE("any subset of the engines works") {
  const std::vector<std::string> all{"js", "python", "ruby"};
  for (unsigned chosen = 1; chosen < 7; ++chosen) {
    std::vector<std::string> wanted;
    std::string list;
    for (unsigned index = 0; index < all.size(); ++index) {
      if ((chosen >> index & 1U) != 0) list += (list.empty() ? "" : ",") + wanted.emplace_back(all[index]);
    }
    CAPTURE(list);
    Daemon daemon({"--engines", list});
    REQUIRE(daemon.languages() == wanted);
    Client client = daemon.connect();
    for (const std::string& language : all) {
      const Json reply =
          client.reply(client.send("evaluate", {{"language", language}, {"code", "shared.n = 4; shared.n + 1"}}));
      CHECK((std::ranges::count(wanted, language) > 0 ? reply["result"] == 5 : reply["error"]["code"] == -32004));
    }
  }
}

TEST_CASE("engines are picked by any of their names") {
  CHECK(Daemon({"--engines", "text/Python,RB"}).languages() == std::vector<std::string>{"python", "ruby"});
}

TEST_CASE("a mistake on the command line names its cause") {
  const TemporaryFolder folder;
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes{
      {{"--engines", "cobol"}, "cobol"},
      {{"--engine-option", "python.colour=red"}, "colour"},
      {{"--engine-option", "paths"}, "ENGINE.SETTING=VALUE"},
      {{"--listen", "carrier-pigeon"}, "carrier-pigeon"},
      {{"--max-batch", "0"}, "--max-batch"}};
  for (const auto& [flags, cause] : mistakes) {
    Command command{.arguments = {koined_program()}, .environment = {"XDG_RUNTIME_DIR=" + folder.path().string()}};
    command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
    const Finished finished = run(command);
    CHECK(finished.status != 0);
    CHECK_MESSAGE(finished.err.find(cause) != std::string::npos, finished.err);
    CHECK_FALSE(fs::exists(folder / "koine.sock"));
  }
}
