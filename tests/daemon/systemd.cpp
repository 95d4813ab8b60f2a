#include <doctest/doctest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "tests/support/daemon.h"

namespace koine::test {
namespace {

namespace fs = std::filesystem;

/// Stands where systemd listens for a service's news.
class NotifySocket {
 public:
  explicit NotifySocket(const fs::path& path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.native().copy(address.sun_path, sizeof address.sun_path - 1);
    REQUIRE(bind(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  }
  NotifySocket(const NotifySocket&) = delete;
  NotifySocket& operator=(const NotifySocket&) = delete;
  ~NotifySocket() { close(descriptor_); }

  /// Waits for a message that starts so, and gives all that came up to it, one to a line.
  [[nodiscard]] std::string until(const std::string& start) const {
    std::string heard;
    REQUIRE_MESSAGE(eventually([&] {
                      const std::string message = next();
                      if (!message.empty()) heard += message + '\n';
                      return message.starts_with(start);
                    }),
                    "no ", start, " in ", heard);
    return heard;
  }

  /// Empty where none waits.
  [[nodiscard]] std::string next() const {
    std::array<char, 256> text{};
    recv(descriptor_, text.data(), text.size() - 1, MSG_DONTWAIT);
    return text.data();
  }

 private:
  int descriptor_ = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
};

/// A daemon that is started by its first client.
struct Service {
  TemporaryFolder folder;
  NotifySocket notices{folder / "notify"};
  std::optional<Process> process;

  Client activate(const std::vector<std::string>& flags = {}, const std::vector<std::string>& more_sockets = {}) {
    std::vector<std::string> words{"systemd-socket-activate", "--listen=" + (folder / "activated.sock").string(),
                                   "--setenv=NOTIFY_SOCKET=" + (folder / "notify").string(),
                                   "--setenv=XDG_RUNTIME_DIR=" + folder.path().string(),
                                   "--setenv=WATCHDOG_USEC=200000"};
    for (const std::string& socket : more_sockets) words.push_back("--listen=" + socket);
    words.insert(words.end(), {koined_program(), "--engines", "python"});
    words.insert(words.end(), flags.begin(), flags.end());
    process.emplace(Command{.arguments = words, .folder = folder.path()});
    std::unique_ptr<LineSocket> socket;
    REQUIRE(eventually([&] { return (socket = LineSocket::connect(folder / "activated.sock")) != nullptr; }));
    return Client(std::move(socket));
  }
};

std::string free_address() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const LineSocket probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  REQUIRE(bind(probe.descriptor(), reinterpret_cast<const sockaddr*>(&address), size) == 0);
  getsockname(probe.descriptor(), reinterpret_cast<sockaddr*>(&address), &size);
  return "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
}

TEST_CASE_FIXTURE(Service, "an activated daemon serves its first client, reports, and leaves the socket") {
  Client client = activate();
  CHECK(client.eval("python", "6 * 7") == 42);
  CHECK(notices.until("WATCHDOG=1") == "READY=1\nWATCHDOG=1\n");
  CHECK(client.eval("python", "import os\n[n for n in os.environ if n.startswith(('LISTEN', 'NOTIFY', 'WATCHDOG'))]")
            .empty());
  CHECK(client.eval("python", "os.get_inheritable(3)") == false);
  CHECK_FALSE(fs::exists(folder / "koine.sock"));
  process->signal(SIGTERM);
  CHECK(notices.until("STOPPING=1").ends_with("STOPPING=1\n"));
  CHECK(process->wait() == 0);
  CHECK(fs::is_socket(folder / "activated.sock"));
}

TEST_CASE_FIXTURE(Service, "an inherited port speaks what --listen says of it, else lines, and needs the token") {
  const std::string web = free_address();
  const std::string lines = free_address();
  CHECK(activate({"--listen", "http:" + web}, {web, lines}).ask("ping") == "pong");
  write_file(folder / "wrong.token", "wrong");
  for (const std::string& address : {"http:" + web, "tcp:" + lines}) {
    const auto evaluate = [&](const char* token_file) {
      return run({.arguments = {koine_program(), "eval", "--connect", address, "--token-file", folder / token_file,
                                "-l", "python", "6 * 7"}});
    };
    CHECK(evaluate("koine.token").out == "42\n");
    CHECK(evaluate("wrong.token").status != 0);
  }
}

TEST_CASE_FIXTURE(Service, "after kill -9 and a restart, old handles and cursors fail cleanly") {
  Client before = activate();
  before.ask("set", {{"path", "count"}, {"value", 1}});
  const Json handle = before.eval("python", "object()");
  const Json cursor = before.ask("observe", {{"path", "count"}})["cursor"];
  process->signal(SIGKILL);
  process->wait();

  Client after = activate();
  after.ask("set", {{"path", "count"}, {"value", 2}});
  CHECK(after.eval("python", "object()")["id"] != handle["id"]);
  CHECK(after.refused("get", {{"target", handle}})["code"] == -32004);
  const Json observed = after.ask("observe", {{"path", "count"}, {"since", cursor}});
  CHECK(observed["value"] == 2);
  CHECK_FALSE(observed.contains("resumed"));
}

TEST_CASE_FIXTURE(Service, "the watchdog is fed while an engine is busy, and starved once it is stuck") {
  Client client = activate({"--give-up-ms", "100", "--background-ms", "2000"});
  // PyDLL keeps the GIL, and no signal ends the wait for a child.
  client.run("python", "import ctypes, os\nos.mkfifo('latch')\nlibc = ctypes.PyDLL(None)");
  const auto id = client.send("evaluate", {{"language", "python"}, {"code", "libc.system(b'timeout 120 cat latch')"}});
  for (int beat = 0; beat < 60; ++beat) CHECK(notices.until("WATCHDOG=1").find("STATUS") == std::string::npos);

  client.ask("cancel", {{"id", id}});
  CHECK(client.reply(id)["error"]["data"]["stopped"] == false);
  CHECK(notices.until("STATUS=").ends_with("STATUS=an engine is stuck: python\n"));
  usleep(300'000);
  CHECK(notices.next().empty());

  write_file(folder / "latch", "");
  CHECK(notices.until("WATCHDOG=1") == "STATUS=\nWATCHDOG=1\n");
}

TEST_CASE("the installed units name the installed program, and systemd finds no fault in them") {
  const TemporaryFolder folder;
  const fs::path prefix = folder / "a prefix";
  const fs::path units = prefix / "lib/systemd";
  REQUIRE(run({.arguments = {"cmake", "--install", build_folder() / "systemd", "--prefix", prefix}}).status == 0);
  fs::create_directory(prefix / "bin");
  fs::create_symlink(koined_program(), prefix / "bin/koined");
  for (const std::string name : {"system/koine", "system/koine@", "user/koine"}) {
    CAPTURE(name);
    const std::string unit = (units / name).string() + (name.ends_with('@') ? "acme" : "");
    const Finished verdict = run({.arguments = {"systemd-analyze", name.starts_with("user") ? "--user" : "--system",
                                                "--man=no", "verify", unit + ".socket", unit + ".service"},
                                  .environment = {"XDG_RUNTIME_DIR=" + folder.path().string()}});
    CHECK(verdict.status == 0);
    CHECK_MESSAGE(verdict.err.find("koine") == std::string::npos, verdict.err);
    for (const char* line : {"\nRestartSec=2\n", "\nOOMPolicy=continue\n"}) {
      CHECK(read_file(units / (name + ".service")).find(line) != std::string::npos);
    }
    CHECK(read_file(units / (name + ".socket")).find("\nSocketMode=0600\n") != std::string::npos);
  }
}

}  // namespace
}  // namespace koine::test
