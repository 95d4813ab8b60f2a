"""Modules of the common process: their helper files, `--watch`, and what their functions leave running."""

import os

from support import DaemonCase, RpcError, eventually

HELPERS = {
    "modules/snake/snake_tax.py": "RATE = {}",
    "modules/snake/snake_parts/deep.py": "RATE = {}",
    "modules/node/tax.cjs": "exports.rate = {};",
    "modules/node/deep/tax.mjs": "export const rate = {};",
    "modules/gem/tax.rb": "module GemTax; def self.rate = {}; end",
    "modules/lib/common.rb": "module CommonTax; def self.rate = {}; end",
}
FILES = {
    **{name: text.replace("{}", "1") for name, text in HELPERS.items()},
    "modules/snake/module.toml": 'entry = "main.py"',
    "modules/snake/snake_parts/__init__.py": "",
    "modules/snake/main.py": "import snake_tax\nfrom snake_parts import deep\n"
    "def rates(): return [snake_tax.RATE, deep.RATE]",
    "modules/node/module.toml": 'entry = "main.js"',
    "modules/node/node_modules/counted/index.js": "exports.id = Math.random();",
    "modules/node/main.js": "const _deep = await import('./deep/tax.mjs'), _tax = require('./tax.cjs');\n"
    "const _counted = require('counted');\n"
    "function rates() { return [_tax.rate, _deep.rate] }\nfunction packageId() { return _counted.id }",
    "modules/gem/module.toml": 'entry = "main.rb"',
    "modules/gem/main.rb": "require_relative 'tax'\nrequire_relative '../lib/common'\n"
    "def rates = [GemTax.rate, CommonTax.rate]",
}
MODULES = ("snake", "node", "gem")


class HelperCase(DaemonCase):
    config = 'modules = "modules"'
    files = FILES

    def edit_helpers(self, rate):
        """Each keeps its size and its time, as in an edit within one second."""
        for name, text in HELPERS.items():
            before = (self.daemon.folder / name).stat()
            os.utime(self.daemon.file(name, text.replace("{}", str(rate))), ns=(before.st_atime_ns, before.st_mtime_ns))

    def rates(self):
        return [self.client.ask("call", path=f"{name}.rates") for name in MODULES]


class Reloading(HelperCase):
    def test_a_reload_reads_its_helpers_again_and_not_its_packages(self):
        package = self.client.ask("call", path="node.packageId")
        for rate in 2, 3:
            self.edit_helpers(rate)
            for name in MODULES:
                self.assertEqual(self.client.ask("call", path=f"{name}.rates"), [rate - 1] * 2)
                self.client.ask("module.reload", name=name)
            self.assertEqual(self.rates(), [[rate, rate]] * 3)
        self.assertEqual(self.client.ask("call", path="node.packageId"), package)


class Watching(HelperCase):
    flags = ("--watch",)

    def answer(self, path):
        try:
            return self.client.ask("call", path=path)
        except RpcError as error:
            return error.code

    def test_a_saved_helper_reloads_its_modules(self):
        self.edit_helpers(4)
        eventually(lambda: self.rates() == [[4, 4]] * 3, "the new rates")

    def test_a_module_comes_changes_breaks_and_goes(self):
        self.daemon.file("modules/late/module.toml", 'entry = "main.py"')
        self.daemon.file("modules/late/main.py", "def version(): return 1")
        eventually(lambda: self.answer("late.version") == 1, "the new module")
        self.daemon.file("modules/late/.draft", "def version(): return 2").rename(
            self.daemon.folder / "modules/late/main.py"
        )
        eventually(lambda: self.answer("late.version") == 2, "the reload")
        self.daemon.file("modules/late/main.py", "def version(")
        eventually(lambda: "the module late failed to reload" in self.daemon.log(), "the failure")
        self.assertEqual(self.answer("late.version"), 2)
        (self.daemon.folder / "modules/late").rename(self.daemon.folder / "late")
        eventually(lambda: self.answer("late.version") == -32004, "the unloading")

    def test_data_beside_a_module_does_not_reload_it(self):
        self.daemon.file("modules/keeper.py", "import uuid\n_id = uuid.uuid4().hex\ndef loading(): return _id")
        loading = eventually(lambda: isinstance(found := self.answer("keeper.loading"), str) and found)
        self.daemon.file("modules/notes.json", "{}")
        self.daemon.file("modules/other.py", "def ready(): return True")
        eventually(lambda: self.answer("other.ready") is True, "the other module")
        self.assertEqual(self.answer("keeper.loading"), loading)


class LeftRunning(DaemonCase):
    config = 'modules = "modules"'
    files = {
        "modules/snake.py": """
import asyncio, threading, time
def _count(key):
    while True: shared[key] = shared.get(key, 0) + 1; time.sleep(0.005)
async def _count_later(key):
    while True: shared[key] = shared.get(key, 0) + 1; await asyncio.sleep(0.005)
def thread(key): threading.Thread(target=_count, args=[key]).start()
async def task(key): globals()[key] = asyncio.create_task(_count_later(key))
""",
        "modules/node.js": "function timer(key) { setInterval(() => { shared[key] = (shared[key] ?? 0) + 1 }, 5) }\n"
        "async function late() { shared.waiting = true; await new Promise((done) => setTimeout(done, 200)); return 7 }",
        "modules/gem.rb": "def _count(key) = loop { shared[key] = (shared[key] || 0) + 1; sleep 0.005 }\n"
        "def thread(key) = Thread.new { _count(key) }.name",
    }

    def count(self, key):
        return self.client.ask("evaluate", language="python", code="shared.get(key, 0)", bindings={"key": key})

    def test_it_outlasts_the_caller_and_ends_with_the_module(self):
        for path in "snake.thread", "snake.task", "node.timer", "gem.thread":
            with self.subTest(path):
                key = path.replace(".", "_")
                self.count(key)
                before = self.client.ask("status")["workspaces"]
                caller = self.connect()
                caller.ask("call", path=path, args=[key])
                caller.close()
                eventually(lambda before=before: self.client.ask("status")["workspaces"] <= before, "the hang-up")
                # More than a stopped thread's time for cleaning up would allow.
                wanted = self.count(key) + 60
                eventually(lambda key=key, wanted=wanted: self.count(key) > wanted, "the work to go on")

                self.client.ask("module.reload", name=path.split(".")[0])
                self.client.ask("evaluate", language="python", code=UNTIL_STILL, bindings={"key": key})

    def test_a_reload_lets_an_asynchronous_call_finish(self):
        caller = self.connect()
        late = caller.send("call", path="node.late")
        eventually(lambda: self.client.ask("has", path="waiting"), "the call")
        self.client.ask("module.reload", name="node")
        self.assertEqual(caller.result(late), 7)


UNTIL_STILL = "import time\nlast = None\nwhile last != (last := shared[key]): time.sleep(0.1)"
