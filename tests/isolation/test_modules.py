"""Modules that run in several processes."""

from support import ENDED, DaemonCase, eventually, is_alive

CODE = """
import asyncio, os
VERSION = {version}
def on_start(): shared.started.append(os.getpid())
def on_stop(): shared.stopped.append(os.getpid())
def version(): return VERSION
def pid(): return os.getpid()
def die(): os._exit(9)
def hold(release): release(); return os.getpid()
async def slow(): shared.waiting = True; await asyncio.sleep(0.3); return VERSION
class Counter:
    def __init__(self): self.home = os.getpid()
    def is_home(self): return self.home == os.getpid()
"""


class Pool(DaemonCase):
    flags = ("--modules=modules",)
    files = {
        "modules/lists.js": "shared.started = []; shared.stopped = []",
        "modules/pool/module.toml": 'entry = "main.py"\nprocesses = 2\ndepends = ["lists"]\n',
        "modules/pool/main.py": CODE.format(version=1),
    }

    def call(self, name):
        return self.client.ask("call", path=f"pool.{name}")

    def running(self):
        def living():
            found = set(filter(is_alive, self.client.ask("get", path="started"))) - set(
                self.client.ask("get", path="stopped")
            )
            return found if len(found) == 2 and found == {self.call("pid") for _ in range(2)} else None

        return eventually(living)

    def test_calls_go_to_the_least_busy(self):
        pids = self.running()
        holder = self.connect()
        held = holder.send("call", path="pool.hold", args=[{"$k": "callback", "id": 1}])
        asked = holder.incoming("callback")
        others = {self.call("pid") for _ in range(5)}
        holder.write({"id": asked["id"], "result": None})
        self.assertEqual(others, pids - {holder.result(held)})

    def test_an_instance_stays_with_its_process(self):
        code = (
            "all(c.is_home() and isinstance(c, shared.pool.Counter) for c in [shared.pool.Counter() for _ in range(4)])"
        )
        self.assertTrue(self.client.ask("evaluate", language="python", code=code))

    def test_the_dead_are_replaced_by_the_code_that_was_loaded(self):
        before, version = self.running(), self.call("version")
        self.daemon.file("modules/pool/main.py", "half edited (")
        for _ in range(5):
            self.assertEqual(self.client.refusal("call", path="pool.die").code, ENDED)
        self.assertEqual(self.call("version"), version)
        self.assertNotEqual(self.running(), before)

    def test_a_reload_lets_an_asynchronous_call_finish(self):
        caller = self.connect()
        late = caller.send("call", path="pool.slow")
        eventually(lambda: self.client.ask("has", path="waiting"), "the call")
        self.daemon.file("modules/pool/main.py", CODE.format(version=2))
        self.client.ask("module.reload", name="pool")
        self.assertEqual(caller.result(late), 1)

    def test_a_reload_replaces_every_process_unless_it_fails(self):
        before, version = self.running(), self.call("version")
        self.daemon.file("modules/pool/main.py", "def on_start(): 1 / 0")
        self.assertIn("ZeroDivisionError", self.client.refusal("module.reload", name="pool").message)
        self.assertEqual(self.call("version"), version)
        before |= self.running()
        self.daemon.file("modules/pool/main.py", CODE.format(version=2))
        self.client.ask("module.reload", name="pool")
        self.assertEqual(self.call("version"), 2)
        self.assertLessEqual(before, set(self.client.ask("get", path="stopped")))
        eventually(lambda: not any(map(is_alive, before)))
