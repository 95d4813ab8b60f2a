// What one script or client does must not reach the others.
#include <doctest/doctest.h>

#include <csignal>
#include <fstream>

#include "tests/support/daemon.h"

using namespace koine::test;

namespace {

const std::string libc = "import ctypes, errno, os, signal\nlibc = ctypes.CDLL(None, use_errno=True)\n";

}  // namespace

TEST_CASE("native code can neither signal the daemon to death nor replace it") {
  Daemon daemon({"--engines", "python"});
  Client client = daemon.connect();
  client.run("python", libc + "argv = (ctypes.c_char_p * 2)(b'true', None)");
  for (const char* call : {"libc.kill(os.getpid(), signal.SIGTERM)", "libc.kill(os.getpid(), signal.SIGKILL)",
                           "libc.kill(libc.gettid(), signal.SIGUSR2)", "libc['raise'](signal.SIGSEGV)",
                           "libc.execv(b'/bin/true', argv)", "libc.execvp(b'true', argv)"}) {
    CAPTURE(call);
    CHECK(client.eval("python", std::string("[") + call + ", errno.errorcode[ctypes.get_errno()]]") ==
          Json{-1, "EPERM"});
  }
  CHECK(client.eval("python", "[libc.kill(os.getpid(), 0), libc['raise'](signal.SIGALRM)]") == Json{0, 0});
  CHECK(client.eval("python", "import subprocess; subprocess.run(['sh', '-c', 'kill $$']).returncode") == -15);
}

TEST_CASE("native code cannot take the daemon's signal handlers") {
  Daemon daemon({"--engines", "python,ruby"});
  Client client = daemon.connect();
  client.run("python", libc + "for number in signal.SIGSEGV, signal.SIGTERM: libc.signal(number, None)");
  const Json error = client.refused(
      "evaluate", {{"language", "ruby"}, {"code", "deep = []; 1_000_000.times { deep = [deep] }; Marshal.dump(deep)"}});
  CHECK(error["data"]["type"] == "SystemStackError");
  daemon.process().signal(SIGTERM);
  CHECK(daemon.process().wait() == 0);
}

TEST_CASE("variables may change while other languages read them") {
  Daemon daemon;
  Client client = daemon.connect();
  client.run("python", "import os; os.putenv('STAYS', 'here'); shared.busy = True");
  const auto ruby = client.send("evaluate", {{"language", "ruby"},
                                             {"code", "all = true; all &&= ENV.to_h['STAYS'] while shared.busy; all"},
                                             {"workspace", "ruby"}});
  const auto js = client.send(
      "evaluate",
      {{"language", "js"},
       {"code", "let all = 'here'; while (shared.busy) all &&= Object.keys(process.env) && process.env.STAYS; all"},
       {"workspace", "js"}});
  client.run("python",
             "for size in range(200):\n"
             "  for n in range(size): os.putenv(f'V{n}', 'x')\n"
             "  for n in range(size): os.unsetenv(f'V{n}')\n"
             "shared.busy = False");
  CHECK(client.reply(ruby)["result"] == "here");
  CHECK(client.reply(js)["result"] == "here");
  CHECK(client.eval("ruby", "`env`.lines.grep(/^(V\\d+|STAYS)=/)") == Json{"STAYS=here\n"});
}

TEST_CASE("threads that first use a language together get one scope") {
  Daemon daemon;
  Client client = daemon.connect();
  for (int round = 0; round < 20; ++round) {
    const Json workspace{{"workspace", std::to_string(round)}};
    client.run("python",
               "import threading\ngate = threading.Barrier(4)\ndef use(): gate.wait(); koine.eval('ruby', '1')\n"
               "threads = [threading.Thread(target=use) for _ in range(4)]\n"
               "for thread in threads: thread.start()\nfor thread in threads: thread.join()",
               workspace);
    CHECK(client.eval("ruby", "Spot = Struct.new(:x); Marshal.load(Marshal.dump(Spot.new(3))).x", workspace) == 3);
  }
}

TEST_CASE("functions that a worker has taken keep their scopes until it ends") {
  Daemon daemon;
  Client worker = daemon.connect();
  worker.run("python", "shared.jobs = []");
  for (int index = 0; index < 40; ++index) {
    Client client = daemon.connect();
    client.run("js", "function own() { return " + std::to_string(index) + " }");
    client.run("python", "shared.jobs.append(lambda: own())");
  }
  worker.run("python", "jobs = list(shared.jobs); del shared.jobs");
  worker.run("js", "shared.again = koine.eval('python', 'lambda: sum(job() for job in jobs)')");
  CHECK(worker.eval("python", "import gc; gc.collect(); sum(job() for job in jobs)") == 780);
  worker.hang_up();
  Client last = daemon.connect();
  REQUIRE(eventually([&] { return last.ask("status")["connections"] == 1; }));
  CHECK(last.ask("call", {{"path", "again"}}) == 780);
}

TEST_CASE("Ruby in a long native call holds up no new client of another language") {
  Daemon daemon;
  Client ruby = daemon.connect();
  const std::string pipe = daemon.folder() / "pipe";
  ruby.run("python", "import os; os.mkfifo(pipe)", {{"bindings", {{"pipe", pipe}}}});
  ruby.run("ruby",
           "require 'fiddle'\n"
           "wait = Fiddle::Function.new(Fiddle::Handle::DEFAULT['open'], [:voidp, :int], :int, need_gvl: true)");
  const auto stuck = ruby.send("evaluate", {{"language", "ruby"},
                                            {"code", "shared.stuck = true; wait.call(pipe, 0).positive?"},
                                            {"bindings", {{"pipe", pipe}}},
                                            {"timeout_ms", 0}});
  std::vector<Client> clients;
  clients.push_back(daemon.connect());
  REQUIRE(eventually([&] { return clients[0].ask("has", {{"path", "stuck"}}) == true; }));
  while (clients.size() < 12) {
    Client& client = clients.emplace_back(daemon.connect());
    CHECK(client.eval("js", "await new Promise(done => setTimeout(done, 1, 2))") == 2);
    CHECK(client.eval("python", "import asyncio; await asyncio.sleep(0.001, 3)") == 3);
  }
  std::ofstream(pipe).close();
  CHECK(ruby.reply(stuck)["result"] == true);
  clients.back().run("ruby", "numbers = (1..3).each; numbers.next");
  CHECK(clients.back().eval("ruby", "numbers.next") == 2);
}

TEST_CASE("a client that does not read its output holds up no event loop") {
  Daemon daemon({"--max-unsent-bytes", "4MiB"});
  Client other = daemon.connect();
  for (const auto& [language, flood, tick] : std::vector<std::array<std::string, 3>>{
           {"js",
            "await null; shared.js = 1; for (;;) { console.log('x'.repeat(9999)); await new Promise(setImmediate) }",
            "await new Promise(done => setTimeout(done, 300, 1))"},
           {"python", "import asyncio\nshared.python = 1\nwhile True: print('x' * 9999); await asyncio.sleep(0)",
            "import asyncio; await asyncio.sleep(0.3, 1)"}}) {
    Client deaf = daemon.connect();
    const auto sent =
        deaf.send("evaluate", {{"language", language}, {"code", flood}, {"output", "stream"}, {"timeout_ms", 0}});
    REQUIRE(eventually([&] { return other.ask("has", {{"path", language}}) == true; }));
    CHECK(other.eval(language, tick) == 1);
    REQUIRE(eventually([&] { return other.ask("status")["running"].empty(); }));
    CHECK(deaf.reply(sent)["error"]["message"].get<std::string>().find("max-unsent-bytes") != std::string::npos);
  }
}

TEST_CASE("unread replies from many workspaces stay out of memory, and none is lost") {
  Daemon daemon({"--engines", "python", "--max-unsent-bytes", "1MiB"});
  Client deaf = daemon.connect();
  Client other = daemon.connect();
  constexpr std::size_t workspaces = 30;
  constexpr std::size_t size = 1U << 20U;
  other.run("python", "import threading; shared.turn = threading.Semaphore(0)");
  std::vector<std::int64_t> sent;
  while (sent.size() < workspaces) {
    sent.push_back(deaf.send("evaluate", {{"language", "python"},
                                          {"code", "shared.turn.acquire(); 'x' * size"},
                                          {"bindings", {{"size", size}}},
                                          {"workspace", std::to_string(sent.size())}}));
  }
  const auto running = [&](std::size_t count) {
    return eventually([&] { return other.ask("status")["running"].size() == count; });
  };
  REQUIRE(running(workspaces));
  for (std::size_t left = workspaces; left-- > 0;) {
    other.run("python", "shared.turn.release()");
    REQUIRE(running(left));
  }
  const std::string in_files =
      "import glob, os\n"
      "sum(os.stat(fd).st_size for fd in glob.glob('/proc/self/fd/*') if os.path.isfile(fd) and not "
      "os.stat(fd).st_nlink)";
  CHECK(eventually([&] { return other.eval("python", in_files) > (workspaces - 10) * size; }));
  deaf.socket().half_close();
  for (const auto id : sent) REQUIRE(deaf.reply(id)["result"].get<std::string>().size() == size);
  CHECK_FALSE(deaf.channel().read().has_value());
}
