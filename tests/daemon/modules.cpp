#include <doctest/doctest.h>

#include <csignal>
#include <map>

#include "tests/support/daemon.h"

using namespace koine::test;

namespace {

/// A Python module that notes each step of its life in the file `steps`.
std::string noting(const std::string& label, const std::string& more = "") {
  return "def _note(step):\n    with open('steps', 'a') as file: file.write(step + ' " + label +
         ",')\n_note('load')\ndef on_start(): _note('start')\ndef on_stop(): _note('stop')\n" + more;
}

struct WithModules {
  void write(const std::string& name, const std::string& text) const { write_file(folder / name, text); }

  void write_folder(const std::string& name, const std::string& depends, const std::string& python) const {
    write(name + "/module.toml", "entry = 'main.py'\ndepends = [" + depends + "]");
    write(name + "/main.py", python);
  }

  void start(std::vector<std::string> flags = {"--engines", "python"}) {
    flags.insert(flags.end(), {"--modules", folder.path()});
    client.emplace(daemon.emplace(flags).connect());
    client->ask("ping");
  }

  Json row(const std::string& name) {
    for (const Json& row : client->ask("module.list")) {
      if (row["name"] == name) return row;
    }
    return {{"state", "absent"}};
  }

  bool has_failed(const std::string& name, const std::string& cause) {
    const Json found = row(name);
    return found["state"] == "failed" && found["error"].get<std::string>().find(cause) != std::string::npos;
  }

  Json call(const std::string& path, const Json& args = Json::array()) {
    return client->ask("call", {{"path", path}, {"args", args}});
  }

  std::string steps() { return read_file(daemon->folder() / "steps"); }

  TemporaryFolder folder;
  std::optional<Daemon> daemon;
  std::optional<Client> client;
};

}  // namespace

TEST_CASE_FIXTURE(WithModules, "modules of each language publish their public functions and classes") {
  write("rate.RB", "\xEF\xBB\xBFPERCENT = 20\r\ndef percent = PERCENT\r\ndef _secret = 1\r\nclass Band; end\r\n");
  write("till.py", "import os\ncount = 0\ndef gross(net): return net + net * shared.rate.percent() // 100");
  write("web/module.toml",
        "\xEF\xBB\xBFName = 'shop'\r\nversion = '2.1'\r\nentry = 'lib/main.js'\r\ndepends = ['till']\r\n");
  write("web/lib/main.js",
        "const _sign = require('./sign.js'); const ten = await shared.till.gross(10);\n"
        "function price() { return _sign + ten }");
  write("web/lib/sign.js", "module.exports = '$'");
  write("notes.txt", "not a module");
  write(".draft.py", "1 / 0");
  start({});
  CHECK(call("shop.price") == "$12");
  CHECK(client->eval("python", "{name: sorted(names) for name, names in shared.items()}") ==
        Json::parse(R"({"rate": ["Band", "percent"], "till": ["gross"], "shop": ["price"]})"));
  CHECK(row("shop") ==
        Json::parse(R"({"name":"shop", "state":"started", "version":"2.1", "depends":["till"], "error":null})"));
  CHECK(client->ask("module.list").size() == 3);
}

TEST_CASE_FIXTURE(WithModules, "all are initialised, then started, dependencies first, and stopped in reverse") {
  write_folder("a", "'c'", noting("a"));
  write("b.py", noting("b"));
  write_folder("c", "", noting("c"));
  start();
  daemon->process().signal(SIGTERM);
  CHECK(daemon->process().wait() == 0);
  CHECK(steps() == "load c,load a,load b,start c,start a,start b,stop b,stop a,stop c,");
}

TEST_CASE_FIXTURE(WithModules, "a job that a module makes for a client outlasts that client") {
  write("clock.js", "function onStart() { shared.ticks = 0 }\nfunction run() { koine.every(1, () => shared.ticks++) }");
  start({"--engines", "js"});
  daemon->connect().ask("call", {{"path", "clock.run"}});
  REQUIRE(eventually([&] { return client->ask("status")["connections"] == 1; }));
  const int before = client->ask("get", {{"path", "ticks"}});
  CHECK(eventually([&] { return client->ask("get", {{"path", "ticks"}}) > before + 20; }));
}

TEST_CASE_FIXTURE(WithModules, "a module that fails takes only its dependants with it") {
  write("sound.py", "def answer(): return 42");
  write("syntax.py", "def (");
  write("quits.py", "import sys; sys.exit(3)");
  write("spins.py", "while True: pass");
  write("late.py", "def answer(): return 1\nasync def on_start(): raise OSError('no port')");
  write_folder("after_late", "'late', 'sound'", noting("after_late"));
  write_folder("lonely", "'nobody'", "");
  write_folder("ring_a", "'ring_b'", "");
  write_folder("ring_b", "'ring_a'", "");
  write("typo/module.toml", "entry = 'main.py'\ndepend = []");
  write("no_entry/module.toml", "entry = 'main.py'");
  write("twin.py", "");
  write_folder("twin", "", "");
  write("junk.so", "no library");
  start({"--engines", "python", "--timeout-ms", "4000"});
  const std::map<std::string, std::string> causes{
      {"syntax", "SyntaxError"}, {"quits", "exit"},       {"spins", "timed out"}, {"late", "no port"},
      {"after_late", "late"},    {"lonely", "nobody"},    {"ring_a", "ring"},     {"ring_b", "ring"},
      {"typo", "module.toml:2"}, {"no_entry", "main.py"}, {"twin", "both"},       {"junk", "plug-in"}};
  for (const auto& [name, cause] : causes) CHECK_MESSAGE(has_failed(name, cause), row(name).dump());
  CHECK(steps() == "load after_late,");
  CHECK(client->ask("keys") == Json::array({"sound"}));

  write("late.py", "");
  client->ask("module.reload", {{"name", "late"}});
  CHECK(row("after_late")["state"] == "started");
  CHECK(client->refused("module.reload", {{"name", "nobody"}})["code"] == -32004);
}

TEST_CASE_FIXTURE(WithModules, "a reload swaps the names, keeps the state, and ends the old observers and jobs") {
  const auto version = [](const std::string& label) {
    return noting(label, "def " + label + "(): pass\nkoine.observe(shared, 'n', lambda _: _note('hear'))\n" +
                             "koine.on('e', lambda *_: _note('listen'))\n" +
                             "koine.every(1, lambda: shared.ticks.append('" + label + "'))");
  };
  write("base.py", "shared.ticks = []");
  write("m.py", version("old"));
  start();
  client->run("python", "shared.m.state = 5");
  write("m.py", version("new"));
  client->ask("module.reload", {{"name", "m"}});
  client->run("python", "shared.n = 1; koine.emit('e')");
  CHECK(steps() == "load old,start old,load new,stop old,start new,hear new,listen new,");
  CHECK(client->eval("python", "sorted(shared.m)") == Json::array({"new", "on_start", "on_stop", "state"}));
  CHECK(client->eval("python",
                     "import time; shared.ticks.clear()\nwhile len(shared.ticks) < 20: time.sleep(0.01)\n"
                     "set(koine.copy(shared.ticks)[1:])") == Json::array({"new"}));
}

TEST_CASE_FIXTURE(WithModules, "a reload that fails leaves the old module running, with each observer once") {
  write("web/module.toml", "name = 'm'\nentry = 'main.py'");
  write("web/main.py", R"(import sqlite3
_store = sqlite3.connect(":memory:")
shared.heard = []
def version(): return 1
def on_start():
    _store.execute("select 1")
    koine.observe(shared, "n", lambda change: shared.heard.append(change.new))
)");
  start();
  SUBCASE("at its top level") {
    write("web/main.py", "koine.observe(shared, 'n', lambda _: shared.heard.append(0)); 1 / 0");
  }
  SUBCASE("at its start") { write("web/main.py", "def version(): return 2\ndef extra(): pass\ndef on_start(): 1 / 0"); }
  SUBCASE("in its manifest") { write("web/module.toml", "name = "); }
  SUBCASE("for lack of its entry") { std::filesystem::remove(folder / "web/main.py"); }
  client->refused("module.reload", {{"name", "m"}});
  CHECK(row("m")["state"] == "started");
  CHECK(row("m")["error"].is_string());
  CHECK(call("m.version") == 1);
  CHECK(client->eval("python", "shared.n = 7; [shared.heard, sorted(shared.m)]") ==
        Json::parse(R"([[7], ["on_start", "version"]])"));
}

TEST_CASE_FIXTURE(WithModules, "SIGHUP reloads all, loads the new and unloads those whose files are gone") {
  write("changed.py", "def version(): return 1");
  write("gone.py", noting("gone"));
  start();
  write("changed.py", "def version(): return 2");
  write("added.py", "def version(): return 3");
  std::filesystem::remove(folder / "gone.py");
  daemon->process().signal(SIGHUP);
  REQUIRE(eventually([&] { return row("gone")["state"] == "absent"; }));
  CHECK(call("changed.version") == 2);
  CHECK(call("added.version") == 3);
  CHECK(client->ask("has", {{"path", "gone"}}) == false);
  CHECK(steps() == "load gone,start gone,stop gone,");
}

TEST_CASE_FIXTURE(WithModules, "a module that hangs does not keep the daemon from ending") {
  write("a.py", noting("a"));
  SUBCASE("as it stops") { write("b.py", "def on_stop():\n    while True: pass"); }
  SUBCASE("as it starts") { write("b.py", "def on_start():\n    while True: pass"); }
  daemon.emplace(std::vector<std::string>{"--engines", "python", "--modules", folder.path()});
  REQUIRE(eventually([&] { return steps() == "load a,start a,"; }));
  daemon->process().signal(SIGTERM);
  CHECK(daemon->process().wait() == 0);
  CHECK(steps() == "load a,start a,stop a,");
}

TEST_CASE("a folder of modules that cannot be read keeps the daemon from starting") {
  Daemon daemon({"--engines", "python", "--modules", "no-such-folder"});
  CHECK(daemon.process().wait() != 0);
  CHECK(daemon.log().find("no-such-folder") != std::string::npos);
}

TEST_CASE_FIXTURE(WithModules, "the example of a C++ module loads, and a script's module can depend on it") {
  write_folder("files", "'checksum'", "_known = shared.checksum.crc32(b'123456789')\ndef known(): return _known");
  start({"--engines", "python", "--modules", build_folder() / "examples/native_module"});
  CHECK(call("files.known") == 0xCBF43926);
  client->ask("module.reload", {{"name", "checksum"}});
  CHECK(call("checksum.crc32", {"123456789"}) == 0xCBF43926);
}
