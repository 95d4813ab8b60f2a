// How the JavaScript engine starts and ends.

#include "tests/daemon/cli_support.h"

using namespace koine::test;

TEST_CASE_FIXTURE(Shell, "a Node that lacks a private part is refused, and the part is named") {
  CHECK(failure(1, "NODE_OPTIONS=--no-async-context-frame koined --engines js") ==
        has("lacks private parts that Koine uses: async context frames"));
}

TEST_CASE_FIXTURE(Shell, "a flag that the glue cannot work under is refused with the cause") {
  CHECK(failure(1, "NODE_OPTIONS=--frozen-intrinsics koined --engines js") ==
        has("perhaps for NODE_OPTIONS: Uncaught Cannot redefine"));
  save("quit.cjs", "process.nextTick(process.exit)");
  CHECK(failure(1, "NODE_OPTIONS=--require=$PWD/quit.cjs koined --engines js") == has("has failed or exited"));
}

TEST_CASE_FIXTURE(Shell, "a module that NODE_OPTIONS require may warn, and print from a tick") {
  save("early.cjs", "process.emitWarning('early'); process.nextTick(() => console.error('tick'))");
  save("sum.js", "console.log(1 + 1)");
  const Finished finished = sh("NODE_OPTIONS=--require=$PWD/early.cjs koine run --engines js sum.js");
  CHECK(finished.out == "2\n");
  CHECK(finished.err == has("Warning: early"));
  CHECK(finished.err == has("tick"));
}

TEST_CASE_FIXTURE(Shell, "a heap that is too small, or no size at all, is refused") {
  for (const std::string size : {"31MiB", "plenty", "-1", "64 bushels"}) {
    const Finished refused = sh("koined --engines js --engine-option 'js.heap_bytes=" + size + "'");
    CHECK(refused.status != 0);
    CHECK(refused.err == has("js.heap_bytes must be a size of at least 32MiB, not '" + size + "'"));
  }
}

TEST_CASE_FIXTURE(Shell, "a private run emits exit as Node does") {
  save("end.js", R"(
    const { emit } = process;
    process.emit = function (event, ...rest) {
      if (event === 'exit') console.log('emit', ...rest);
      return emit.call(this, event, ...rest);
    };
    process.on('exit', () => { process.exitCode = 3; });
    process.on('exit', (status) => console.log('hook', status));
  )");
  const Finished finished = sh("koine run --engines js end.js");
  CHECK(finished.out == "emit 0\nhook 0\n");
  CHECK(finished.status == 3);
}

TEST_CASE_FIXTURE(Shell, "exit hooks are told how the program ended, and their promise jobs run") {
  const auto ending = [&](const std::string& code) {
    save("end.js", "process.on('exit', async (status) => console.log(await status));" + code);
    return output("koine run --engines js end.js 2>/dev/null; echo $?");
  };
  CHECK(ending("process.exit(5)") == "5\n5\n");
  CHECK(ending("await null; process.exit(4)") == "4\n4\n");
  CHECK(ending("process.exitCode = 3; throw new Error") == "1\n1\n");
  CHECK(ending("await null; throw new Error") == "1\n1\n");
  CHECK(ending("process.on('beforeExit', () => { console.log('once'); throw new Error })") == "once\n1\n1\n");
}

TEST_CASE_FIXTURE(Shell, "a listener for uncaught errors hears what a file throws at its top level") {
  save("heard.js", "process.on('uncaughtException', console.log); setTimeout(console.log, 1, 'on'); throw 3");
  CHECK(output("koine run --engines js heard.js; echo $?") == "3 uncaughtException\non\n0\n");
}

TEST_CASE_FIXTURE(Shell, "an exit hook's timer never fires, though a later language's hook can still wait for one") {
  save("end.js", R"(
    process.on('exit', () => setTimeout(console.log, 0, 'late'));
    shared.pause = () => new Promise((done) => process.nextTick(() => setTimeout(done, 20, 'paused')));
  )");
  save("end.py", "import atexit; atexit.register(lambda: print(koine.wait(shared.pause())))");
  CHECK(output("koine run --engines js,python end.js end.py") == "paused\n");
}
