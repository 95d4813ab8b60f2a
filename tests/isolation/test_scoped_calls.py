"""Calls by a token with no template: concurrent ones, hooks, and what its errors say."""

from guest_support import DENIED, GuestCase
from support import eventually

MODULE = """
import threading
_gate = threading.Semaphore(0)
def wait():
    while not _gate.acquire(timeout=0.01): pass
    return "through"
def let_through(): _gate.release()
def fail(): raise ValueError("no good")
def leak(): return {"rows": [0, {"lock": _gate}]}
def on_start(): pass
def onStop(): pass
"""


class ScopedCalls(GuestCase):
    config = """
        modules = ["modules"]
        [[token]]
        name = "page"
        token-file = "page.token"
        methods = ["get", "call"]
        read = ["player"]
        call = ["app", "player"]
    """
    files = {"modules/app.py": MODULE}
    tokens = ("page",)

    def setUp(self):
        super().setUp()
        self.page = self.sign_in("page")

    def test_a_concurrent_call_holds_up_no_other(self):
        waiting = [self.page.send("call", path="app.wait", concurrent=True) for _ in range(3)]
        eventually(lambda: len(self.client.ask("status")["running"]) == 3)
        self.assertIs(self.page.ask("cancel", id=waiting[0]), True)
        self.assertRaisesRegex(Exception, "-32002", self.page.result, waiting[0])
        for _ in range(2):
            self.page.ask("call", path="app.let_through")
        self.assertEqual([self.page.result(one) for one in waiting[1:]], ["through", "through"])

    def test_nor_one_of_its_batch_unless_that_takes_a_result(self):
        replies = self.client.batch(
            ("call", {"path": "app.wait", "concurrent": True}),
            ("call", {"path": "app.let_through", "workspace": "elsewhere"}),
            ("evaluate", {"language": "js", "code": "x", "bindings": {"x": {"$k": "result", "of": 0}}}),
        )
        self.assertEqual([reply["result"] for reply in replies], ["through", None, "through"])

    def test_it_ends_with_its_connection(self):
        self.page.send("call", path="app.wait", concurrent=True)
        eventually(lambda: self.client.ask("status")["running"])
        workspaces = self.client.ask("status")["workspaces"]
        self.page.close()
        eventually(lambda: (now := self.client.ask("status"))["workspaces"] < workspaces and not now["running"])

    def test_it_leaves_an_isolated_workspaces_main_thread_free(self):
        box = self.client.open()
        box.evaluate(
            "python",
            "import threading; began, go = threading.Event(), threading.Event()\n"
            "def wait(): began.set(); return go.wait()",
        )
        waiting = self.client.send("call", workspace=box.name, language="python", path="wait", concurrent=True)
        box.evaluate("python", "began.wait()")
        self.assertIs(box.evaluate("python", "go.set(); threading.current_thread() is threading.main_thread()"), True)
        self.assertIs(self.client.result(waiting), True)

    def test_an_error_is_logged_with_the_stack_that_the_caller_is_not_shown(self):
        self.assertEqual(self.page.refusal("call", path="app.fail").data["stack"], [])
        self.assertRegex(self.daemon.log(), r'ValueError: no good\n.*at fail .*app\.py:8(.|\n)*"token":"page"')

    def test_only_a_modules_hooks_are_closed(self):
        for hook in "app.on_start", "app.onStop":
            self.assertEqual(self.page.refusal("call", path=hook).code, DENIED)
            self.assertIsNone(self.client.ask("call", path=hook))
        self.as_admin("shared.player = {'on_stop': lambda: 1}")
        self.assertEqual(self.page.ask("call", path="player.on_stop"), 1)

    def test_the_error_for_a_result_names_the_value_and_its_place(self):
        self.assertRegex(self.page.refusal("call", path="app.leak").message, r"python \S*Semaphore at 'rows\.1\.lock'")
        self.as_admin("shared.player = {'keys': [lambda: 1]}")
        self.assertIn("python function at 'player.keys.0'", self.page.refusal("get", path="player").message)
