// What PHP's one lock and one heap mean for the rest of the daemon.
#include <doctest/doctest.h>

#include <algorithm>
#include <csignal>

#include "tests/support/daemon.h"

using namespace koine::test;

namespace {

bool has_loaded_php(Daemon& daemon) {
  return read_file("/proc/" + std::to_string(daemon.process().pid()) + "/maps").find("libphp") != std::string::npos;
}

}  // namespace

TEST_SUITE_BEGIN("PHP" * doctest::skip(lacks_php()));

TEST_CASE("PHP is loaded at its first use") {
  Daemon daemon;
  Client client = daemon.connect();
  CHECK(std::ranges::count(daemon.languages(), "php") == 1);
  client.run("python", "koine.collect()");
  CHECK(!has_loaded_php(daemon));
  CHECK(client.eval("php", "1") == 1);
  CHECK(has_loaded_php(daemon));
}

TEST_CASE("while one workspace holds PHP, others wait for it, can be stopped, and run other languages") {
  Daemon daemon;
  Client holder = daemon.connect();
  Client other = daemon.connect();
  other.run("php", "function own() { return 1; }");
  other.run("ruby", "def from_ruby = 2");
  for (const std::string wait : {"while (true);", "sleep(1000);", "koine()->eval('ruby', 'sleep');"}) {
    INFO(wait);
    other.ask("delete", {{"path", "holding"}});
    const auto held = holder.send("evaluate", {{"language", "php"}, {"code", "shared()->holding = true; " + wait}});
    REQUIRE(eventually([&] { return other.ask("has", {{"path", "holding"}}) == true; }));

    CHECK(other.eval("js", "from_ruby()") == 2);
    const Json error = other.refused("evaluate", {{"language", "js"}, {"code", "own()"}, {"timeout_ms", 50}});
    CHECK(Json{error["code"], error["data"]["stopped"]} == Json{-32001, true});

    const auto queued = other.send("evaluate", {{"language", "php"}, {"code", "own()"}});
    CHECK(holder.ask("cancel", {{"id", held}}) == true);
    CHECK(holder.reply(held)["error"]["data"]["stopped"] == true);
    CHECK(other.reply(queued)["result"] == 1);
  }
}

TEST_CASE("a client may call back into PHP from a callback") {
  Daemon daemon;
  Client client = daemon.connect();
  const auto outer = client.send("evaluate", {{"language", "php"},
                                              {"code", "$n = 1; $ask() + $n"},
                                              {"bindings", {{"ask", {{"$k", "callback"}, {"id", "a"}}}}}});
  const Json asked = client.incoming("callback");
  CHECK(client.eval("php", "++$n") == 2);
  client.channel().write(Json{{"jsonrpc", "2.0"}, {"id", asked["id"]}, {"result", 40}}.dump());
  CHECK(client.reply(outer)["result"] == 42);
}

TEST_CASE("PHP's heap does not grow as workspaces come and go") {
  Daemon daemon({"--engines", "php"});
  Client client = daemon.connect();
  const auto heap_after_visits = [&] {
    for (int visit = 0; visit < 200; ++visit) {
      const Json workspace{{"workspace", "passing"}};
      client.run("php",
                 R"(enum Colour: int { case Red = 1; } trait Named { function name() { static $n = []; return $n; } }
        class Node { use Named; const FIRST = Colour::Red; static $all = []; public $next; }
        function make() { $node = new Node; return Node::$all[] = $node->next = $node; }
        const ROOT = new Node; spl_autoload_register(fn () => null); set_error_handler(fn () => true);
        $kept = [make()->name(), Node::FIRST, new class extends Node {}, fn () => $unique_)" +
                     std::to_string(visit) + "];",
                 workspace);
      client.ask("workspace.close", workspace);
    }
    client.run("php", "koine()->collect()");
    return client.eval("php", "memory_get_usage()").get<long>();
  };
  const long warm = heap_after_visits();
  heap_after_visits();
  // One workspace that stayed would take more than this.
  constexpr long slack = 64L << 10U;
  CHECK(eventually([&] {
    client.run("php", "koine()->collect()");
    return client.eval("php", "memory_get_usage()") < warm + slack;
  }));
}

TEST_CASE("a destructor that never returns does not keep PHP from the others") {
  Daemon daemon({"--engines", "php", "--background-ms", "100"});
  Client client = daemon.connect();
  const Json workspace{{"workspace", "leaving"}};
  client.run("php", "$stuck = new class { function __destruct() { shared()->dying = true; while (true); } };",
             workspace);
  client.ask("workspace.close", workspace);
  REQUIRE(eventually([&] { return client.ask("has", {{"path", "dying"}}) == true; }));
  CHECK(client.eval("php", "1") == 1);
}

TEST_CASE("a stop lands safely as a callback returns to a built-in function, or to an instruction") {
  Daemon daemon({"--engines", "php,js"});
  Client client = daemon.connect();
  client.run("js", "function same(x) { return x; }");
  client.run("php", "$same = koine()->js->same; $error = new Error; $kept = 7;");
  for (const char* code : {R"(while (true) preg_replace_callback('/\w/', fn ($found) => $same($found[0]), 'a b c');)",
                           "while (true) strlen(str_repeat('x', 9) . $error);",
                           "iterator_apply(new InfiniteIterator(new ArrayIterator([1])), 'time');"}) {
    CAPTURE(code);
    for (int round = 0; round < 400; ++round) {
      const Json error = client.refused("evaluate", {{"language", "php"}, {"code", code}, {"timeout_ms", 1}});
      REQUIRE(error["code"] == -32001);
    }
  }
  CHECK(client.eval("php", "$kept") == 7);
}

TEST_CASE("a PHP file is a module, and its shutdown function runs when the daemon stops") {
  const TemporaryFolder modules;
  write_file(modules / "till.php",
             "<?php\nfunction total($prices) { return array_sum($prices); }\n"
             "register_shutdown_function(fn ($word) => print($word), 'till closed');\n");
  Daemon daemon({"--modules", modules.path()});
  CHECK(daemon.connect().ask("call", {{"path", "till.total"}, {"args", {{1, 2, 3}}}}) == 6);
  daemon.process().signal(SIGTERM);
  CHECK(daemon.process().wait() == 0);
  CHECK(daemon.log().find("till closed") != std::string::npos);
}

TEST_CASE("the koine command runs a PHP program with its arguments, input and exit status") {
  const TemporaryFolder folder;
  write_file(folder / "greet.php", "<?php\necho $argv[1], ' ', fgets(STDIN);\nexit($argc);\n");
  const Finished finished = run({.arguments = {koine_program(), "run", "--private", "greet.php", "--", "hello"},
                                 .folder = folder.path(),
                                 .input = "world\n"});
  CHECK(finished.out == "hello world\n");
  CHECK(finished.status == 2);
}

TEST_SUITE_END();
