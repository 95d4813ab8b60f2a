import asyncio
import copy
import os
import signal
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

import koine_client
import numpy

SPIN = "while True: pass"


class Blocking(unittest.TestCase):
    def setUp(self):
        self.koine = self.enterContext(koine_client.connect(timeout=0))

    def test_a_live_list(self):
        items = self.koine.options(result="ref").evaluate("ruby", "[1, 2, 3]")
        items[-1] = 9
        del items[0]
        self.assertEqual((len(items), list(items), items[-2], 9 in items, str(items)), (2, [2, 9], 2, True, "[2, 9]"))
        for index in (2, -3):
            self.assertRaises(IndexError, items.__getitem__, index)

    def test_a_live_map(self):
        table = self.koine.options(result="ref").evaluate("js", "({a: 1})")
        self.assertEqual((list(table), table["a"], table.a, bool(table)), (["a"], 1, 1, True))
        del table.a
        self.assertFalse(table)
        self.assertRaises(KeyError, table.__getitem__, "a")

    def test_an_object(self):
        thing = self.koine.evaluate("python", "import types\ntypes.SimpleNamespace(a=1, self=2)")
        self.assertEqual((hasattr(thing, "a"), hasattr(thing, "b"), bool(thing)), (True, False, True))
        self.assertEqual(dir(thing), ["a", "self"])
        self.assertEqual(repr(thing), "<proxy of python SimpleNamespace>")
        self.assertEqual(copy.copy(thing).a, 1)
        self.assertRaises(TypeError, len, thing)

    def test_a_keyword_may_have_any_name(self):
        make = self.koine.evaluate("python", "dict")
        self.assertEqual(make(self=1, place=2), {"self": 1, "place": 2})

    def test_pythons_own_values(self):
        def echo(value):
            return self.koine.evaluate("python", "value", {"value": value})

        zoned = datetime(2031, 1, 1, 0, 0, 0, 7, timezone(timedelta(hours=2)))
        sent = [(1,), {2}, bytearray(b"a"), numpy.int64(3), numpy.float64(0.5), {(1, 2): 3}, zoned, 2.0]
        self.assertEqual(echo(sent), [[1], [2], b"a", 3, 0.5, {(1, 2): 3}, zoned, 2.0])
        self.assertIsInstance(echo(2.0), float)
        self.assertRaisesRegex(koine_client.NotConvertible, "time zone", echo, datetime(2031, 1, 1))
        self.assertRaises(koine_client.NotConvertible, echo, "\ud800")
        self.assertRaisesRegex(koine_client.NotConvertible, "same key", self.koine.evaluate, "ruby", "{1=>1, 1.0=>2}")

    def test_a_workspace_lasts_for_its_block_and_finishes_as_python_does(self):
        printed = []
        with self.koine.open_workspace(cwd=Path("/"), env={"STAGE": "test"}) as job:
            seen = job.evaluate("python", "import os\n[os.getpid(), os.getcwd(), os.environ['STAGE']]")
            self.assertEqual(seen, [job.pid, "/", "test"])
            job.evaluate("python", "import atexit\natexit.register(print, 'bye')")
            status = job.options(on_output=lambda text, _: printed.append(text), result="repr").finish()
        self.assertEqual((status, "".join(printed)), (0, "bye\n"))
        self.assertRaises(koine_client.WorkspaceEnded, job.evaluate, "python", "1")

    def test_ctrl_c_cancels_the_request(self):
        # A job that a shell starts in the background ignores SIGINT.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with self.assertRaises(KeyboardInterrupt):
            self.koine.evaluate("python", f"f()\n{SPIN}", {"f": lambda: os.kill(os.getpid(), signal.SIGINT)})
        self.assertEqual(self.koine.evaluate("python", "1"), 1)

    def test_threads_share_a_client(self):
        twice = self.koine.evaluate("js", "(n) => 2 * n")
        with ThreadPoolExecutor(8) as pool:
            self.assertEqual(list(pool.map(twice, range(400))), list(range(0, 800, 2)))

    def test_an_output_handler_that_uses_the_client_fails_and_does_not_hang(self):
        view = self.koine.options(on_output=lambda *_: self.koine.ping())
        self.assertRaisesRegex(RuntimeError, "on_output", view.evaluate, "python", "print(1)")

    def test_a_fork_and_an_exit_with_no_close(self):
        program = """
import os, koine_client
koine = koine_client.connect(workspace="left open")
kept = koine.evaluate("python", "len")
if os.fork() == 0:
    try: koine.ping()
    except koine_client.ConnectionFailed as error: print(error)
else:
    os.wait()
    print(kept("abc"))
"""
        printed = subprocess.check_output([sys.executable, "-BWignore", "-c", program], text=True, timeout=60)
        self.assertRegex(printed, "fork.*\n3\n")
        while [row["handles"] for row in self.koine.request("workspace.list") if row["name"] == "left open"] != [0]:
            self.koine.evaluate("ruby", "sleep 0.02")


class Async(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        asyncio.get_running_loop().set_debug(False)
        self.koine = await self.enterAsyncContext(await koine_client.connect_async(timeout=0))

    async def test_a_timeout_block_cancels_the_request(self):
        with self.assertRaises(TimeoutError):
            async with asyncio.timeout(0.1):
                await self.koine.evaluate("python", SPIN)
        self.assertEqual(await self.koine.evaluate("python", "1"), 1)

    async def test_an_async_callback_uses_the_client(self):
        async def ask(code):
            return await self.koine.evaluate("ruby", code)

        self.assertEqual(await self.koine.evaluate("js", "ask('1 + 1') + 1", {"ask": ask}), 3)

    async def test_a_workspace_is_entered_or_awaited(self):
        async with self.koine.open_workspace("lab") as job:
            with self.assertRaises(koine_client.WorkspaceEnded) as caught:
                await job.evaluate("python", "import os\nos._exit(7)")
        error = caught.exception
        self.assertEqual((error.reason, error.status, error.signal), ("exit", 7, None))
        self.assertNotIn("lab", [row["name"] for row in await self.koine.request("workspace.list")])
        job = await self.koine.open_workspace()
        await job.evaluate("js", "process.exitCode = 3")
        self.assertEqual(await job.finish(), 3)

    async def test_what_cannot_be_awaited_is_refused(self):
        thing = await self.koine.evaluate("python", "range(3)")
        self.assertRaisesRegex(TypeError, "client.set", setattr, thing, "a", 1)
        self.assertRaisesRegex(TypeError, "async for", list, thing)

    async def test_a_mirror_that_was_given_up_is_closed(self):
        heard = []
        opening = asyncio.create_task(self.koine.mirror("given up", lambda *change: heard.append(change)))
        await asyncio.sleep(0)
        opening.cancel()
        await self.koine.set("given up", 1)
        await self.koine.ping()
        self.assertEqual(heard, [])


unittest.main()
