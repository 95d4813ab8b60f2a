// Cancelling, control under load, stopping, and what is left afterwards.
#include <doctest/doctest.h>

#include <csignal>

#include "tests/support/daemon.h"

using namespace koine::test;

namespace {

const std::map<std::string, std::string> endless{{"js", "shared.js = 1; for (;;);"},
                                                 {"python", "shared.python = 1\nwhile True: pass"},
                                                 {"ruby", "shared.ruby = 1; loop {}"}};

/// Native code that no interrupt reaches, and that holds no engine's lock.
constexpr const char* stuck_in_c = R"(import ctypes
mutex = ctypes.create_string_buffer(64)
libc = ctypes.CDLL(None)
shared.python = 1
libc.pthread_mutex_lock(mutex); libc.pthread_mutex_lock(mutex))";

/// Sends code that announces itself under its language's name, and waits until it has.
std::int64_t start(Daemon& daemon, Client& client, const std::string& language, const std::string& code,
                   Json params = Json::object()) {
  Client other = daemon.connect();
  other.ask("delete", {{"path", language}});
  params.update({{"language", language}, {"code", code}});
  const auto id = client.send("evaluate", params);
  REQUIRE(eventually([&] { return other.ask("has", {{"path", language}}) == true; }));
  return id;
}

void check_cancelled(const Json& reply) {
  CHECK(Json{reply["error"]["code"], reply["error"]["data"]["stopped"]} == Json{-32002, true});
}

}  // namespace

TEST_CASE("control and the registry answer while every engine spins, and each way of cancelling works") {
  Daemon daemon;
  Client client = daemon.connect();
  std::map<std::string, std::int64_t> ids;
  for (const auto& [language, code] : endless)
    ids[language] = start(daemon, client, language, code, {{"workspace", language}});
  CHECK(client.ask("status")["running"].size() == 3);
  client.ask("set", {{"path", "alive"}, {"value", true}});
  CHECK(client.ask("cancel", {{"id", ids["js"]}}) == true);
  CHECK(daemon.connect().ask("cancel", {{"workspace", "python"}}) == true);
  CHECK(client.ask("workspace.close", {{"workspace", "ruby"}}) == true);
  for (const auto& [language, id] : ids) check_cancelled(client.reply(id));
  CHECK(client.ask("cancel", {{"id", ids["js"]}}) == false);
}

TEST_CASE("cancel is heard on a connection that its workspace's thread was reading") {
  Daemon daemon;
  Client client = daemon.connect();
  for (const auto& [language, code] : endless) {
    for (int warm = 0; warm < 50; ++warm) client.run(language, "1");
    const auto id = client.send("evaluate", {{"language", language}, {"code", code}});
    Client other = daemon.connect();
    REQUIRE(eventually([&] { return other.ask("has", {{"path", language}}) == true; }));
    CHECK(client.ask("$/cancelRequest", {{"id", id}}) == true);
    check_cancelled(client.reply(id));
  }
}

TEST_CASE("a queued request is cancelled, or times out, without running") {
  Daemon daemon({"--engines", "python"});
  Client client = daemon.connect();
  const auto spinning = start(daemon, client, "python", endless.at("python"));
  const auto queued = client.send("set", {{"path", "ran"}, {"value", 1}});
  CHECK(client.refused("set", {{"path", "ran"}, {"value", 2}, {"timeout_ms", 20}})["code"] == -32001);
  client.ask("cancel", {{"id", queued}});
  check_cancelled(client.reply(queued));
  client.ask("cancel", {{"id", spinning}});
  CHECK(client.ask("has", {{"path", "ran"}}) == false);
}

TEST_CASE("a hang-up cancels private work, and leaves a named workspace's running") {
  Daemon daemon;
  Client other = daemon.connect();
  for (const auto& [language, code] : endless) {
    Client client = daemon.connect();
    start(daemon, client, language, code);
    client.hang_up();
    CHECK(eventually([&] { return other.ask("status")["running"].empty(); }));
  }
  Client client = daemon.connect();
  start(daemon, client, "ruby", "shared.ruby = 1; sleep 0.01 until shared.key?('go'); done = :yes",
        {{"workspace", "job"}});
  client.hang_up();
  other.ask("set", {{"path", "go"}, {"value", 1}});
  CHECK(other.eval("ruby", "done", {{"workspace", "job"}}) == "yes");
}

TEST_CASE("native code that will not stop is reported honestly, and does not keep SIGTERM from working") {
  Daemon daemon({"--give-up-ms", "100", "--shutdown-ms", "200"});
  Client client = daemon.connect();
  const auto id = start(daemon, client, "python", stuck_in_c, {{"workspace", "stuck"}});
  // The announcement comes a moment before the call that sticks.
  client.refused("has", {{"workspace", "stuck"}, {"timeout_ms", 300}});
  client.ask("cancel", {{"id", id}});
  CHECK(client.reply(id)["error"]["data"]["stopped"] == false);
  const Json row = client.ask("status")["running"][0];
  CHECK(Json{row["workspace"], row["state"], row["language"]} == Json{"stuck", "stuck", "python"});
  CHECK(row["code"].get<std::string>().starts_with("import ctypes"));
  CHECK(client.eval("python", "1") == 1);
  daemon.process().signal(SIGTERM);
  CHECK(daemon.process().wait() == 0);
}

TEST_CASE("a function of a closed workspace that cannot end yet makes jobs for its caller") {
  Daemon daemon;
  Client client = daemon.connect();
  const Json workspace{{"workspace", "stuck"}};
  client.run("js", "shared.soon = (job) => koine.post(job)", workspace);
  start(daemon, client, "python", stuck_in_c, workspace);
  client.ask("workspace.close", workspace);
  CHECK(daemon.connect().eval("js", "await new Promise((done) => shared.soon(() => done('ran')))") == "ran");
}

TEST_CASE("SIGTERM lets short work finish, cancels the rest, and runs every language's exit hooks") {
  Daemon daemon({"--shutdown-ms", "3000"});
  Client client = daemon.connect();
  client.run("js", "process.on('exit', () => require('fs').writeFileSync('js', ''))");
  client.run("python", "import atexit; atexit.register(lambda: open('python', 'w').close())");
  client.run("ruby", "at_exit { File.write('ruby', '') }");
  const auto spinning = start(daemon, client, "js", endless.at("js"), {{"workspace", "long"}});
  const auto brief = start(daemon, client, "ruby", "shared.ruby = 1; sleep 0.1; 5");
  daemon.process().signal(SIGTERM);
  CHECK(client.reply(brief)["result"] == 5);
  check_cancelled(client.reply(spinning));
  CHECK(daemon.process().wait() == 0);
  for (const auto& [language, code] : endless)
    CHECK_MESSAGE(std::filesystem::exists(daemon.folder() / language), language);
}

TEST_CASE("a native crash logs the request that was running") {
  Daemon daemon;
  Client client = daemon.connect();
  client.send("evaluate",
              {{"language", "python"}, {"workspace", "risky"}, {"code", "import ctypes; ctypes.string_at(1)"}});
  CHECK(daemon.process().wait() > 128);
  CHECK_MESSAGE(daemon.log().find("workspace risky, language python, code import ctypes") != std::string::npos,
                daemon.log());
}

TEST_CASE("a script that closes the standard descriptors cannot get its output into a socket") {
  Daemon daemon({"--engines", "python"});
  Client client = daemon.connect();
  client.run("python", "import os; os.close(0); os.close(1); os.close(2)");
  std::vector<Client> later;
  while (later.size() < 3) later.emplace_back(daemon.connect()).ask("ping");
  client.run("python", "os.system('echo stray; echo stray >&2')");
  for (Client& other : later) CHECK(other.ask("ping") == "pong");
}

TEST_CASE("a workspace that ends frees its objects, also where its languages hold each other's") {
  Daemon daemon;
  Client client = daemon.connect();
  client.run("python",
             "class Marker:\n  def __del__(self, open=open): open('freed', 'w').close()\nmarker = Marker()\ndef "
             "first(): pass");
  client.run("js", "const held = koine.python.first; function second() { return held }");
  client.run("ruby", "kept = koine.js[:second]; def third = 1");
  client.run("python", "back = [koine.js.second, koine.ruby.third]");
  client.hang_up();
  CHECK(eventually([&] {
    daemon.connect().run("js", "koine.collect()");
    return std::filesystem::exists(daemon.folder() / "freed");
  }));
  Client other = daemon.connect();
  CHECK(eventually([&] { return other.ask("status")["workspaces"] == 0; }));
}
