"""Tokens with a template: their methods, workspaces and limits."""

import http.client
import json
import os
import subprocess

from guest_support import DENIED, PAST_LIMIT, GuestCase, token_of
from support import ENDED, KOINE, PATIENCE, eventually, is_alive


class Tokens(GuestCase):
    config = """
        [template.guest.sandbox]
        [template.other.sandbox]
        [[token]]
        name = "ann"
        token-file = "ann.token"
        template = "guest"
        read = ["course"]
        [[token]]
        name = "bo"
        token-file = "bo.token"
        template = "guest"
        [[token]]
        name = "single"
        token-file = "single.token"
        template = "guest"
        max-workspaces = 1
        read = ["course"]
    """
    tokens = ("ann", "bo", "single")

    def test_every_method_that_runs_code_runs_in_the_sandbox(self):
        self.as_admin("import builtins; builtins.only_in_common = 1")
        ann = self.sign_in("ann")
        ann.evaluate("python", "class Box:\n  n = 1\ndef twice(f): return [f(1), f(Box)]")
        self.assertIn("NameError", ann.failure("python", "only_in_common").message)
        self.assertTrue(ann.failure("python", "1 / 0").data["stack"])
        box = ann.ask("construct", language="python", path="Box")
        ann.ask("set", target=box, path="n", value=2)
        self.assertEqual(ann.ask("observe", target=box, path="n")["value"], 2)
        ann.evaluate("python", "box.n = 3", bindings={"box": box})
        self.assertEqual(ann.incoming("changed")["params"]["patch"][0]["value"], 3)
        self.assertEqual(ann.ask("iterate", target=ann.evaluate("python", "iter('ab')"))["items"], ["a", "b"])
        self.assertEqual(ann.ask("complete", language="python", code="only_in")["matches"], [])
        self.assertEqual(
            ann.ask("call", target=ann.ask("require", language="python", name="math"), path="isqrt", args=[9]), 3
        )
        self.assertEqual(ann.evaluate("ruby", "puts 1", output="capture")["stdout"], "1\n")

        pending = ann.send("call", language="python", path="twice", args=[{"$k": "callback", "id": 1}])
        for _ in range(2):
            asked = ann.incoming("callback")
            ann.write({"id": asked["id"], "result": asked["params"]["args"][0]})
        self.assertEqual(ann.ask("get", target=ann.result(pending)[1], path="n"), 1)

        ann.ask("release", refs=[box])
        self.assertEqual(ann.refusal("get", target=box).code, -32004)

    def test_what_stays_closed(self):
        self.client.ask("set", path="course", value=[1])
        ann = self.sign_in("ann")
        self.assertEqual(ann.ask("get", path="course"), [1])
        for method, params in (
            ("get", {}),
            ("get", {"path": "course", "as": "ref"}),
            ("iterate", {"path": "course"}),
            ("construct", {"path": "course"}),
            ("module.list", {}),
            ("workspace.open", {"template": "other"}),
            ("workspace.open", {"rights": {"read": [""]}}),
            ("evaluate", {"language": "js", "code": "1", "timeout_ms": 0}),
        ):
            self.assertEqual(ann.refusal(method, **params).code, DENIED, (method, params))

    def test_workspaces_and_requests_are_each_tokens_own(self):
        ann, bo = self.sign_in("ann"), self.sign_in("bo")
        self.client.ask("evaluate", workspace="w", language="js", code="var owner = 'main'")
        handle = ann.evaluate("js", "var owner = 'ann'; () => 1", workspace="w")
        self.assertEqual(self.sign_in("ann").evaluate("js", "owner", workspace="w"), "ann")
        made_up = ann.open().name
        waiting = ann.send("evaluate", workspace="w", language="js", code="await new Promise(() => {})")
        eventually(lambda: ann.ask("status")["running"])

        self.assertEqual(sorted(bo.ask("status")), ["engines", "queued", "running"])
        self.assertEqual((bo.ask("status")["running"], bo.ask("workspace.list")), ([], []))
        for name in "w", "ann:w", made_up:
            self.assertIs(bo.ask("cancel", workspace=name), False)
            self.assertIs(bo.ask("workspace.close", workspace=name), False)
            bo.refusal("workspace.signal", workspace=name, signal=9)
        self.assertEqual(bo.refusal("call", target=handle).code, -32004)
        self.assertEqual([row["name"] for row in ann.ask("workspace.list")], [made_up, "w"])

        self.assertIs(ann.ask("cancel", workspace="w"), True)
        self.assertRaisesRegex(Exception, "-32002", ann.result, waiting)
        self.assertIn("ann:w", [row["name"] for row in self.client.ask("workspace.list")])
        self.assertEqual(self.client.refusal("evaluate", workspace="ann:w", language="js", code="1").code, DENIED)
        self.assertEqual(self.client.refusal("workspace.open", workspace="ann:w").code, DENIED)
        self.assertIs(self.client.ask("workspace.close", workspace="ann:w"), True)
        self.assertNotIn("w", [row["name"] for row in ann.ask("workspace.list")])
        self.assertEqual(self.client.ask("evaluate", workspace="w", language="js", code="owner"), "main")

    def test_the_registry_outlasts_a_private_sandbox(self):
        self.client.ask("set", path="course", value=1)
        single = self.sign_in("single")
        for code in "import os; os._exit(1)", "1":
            self.assertEqual(single.failure("python", code).code, ENDED)
            self.assertEqual(single.ask("get", path="course"), 1)
        single.open().ask("workspace.close")

    def test_the_log_tells_whose_sandbox_crashed(self):
        self.sign_in("bo").failure("python", "import os; os.kill(os.getpid(), 9)", workspace="doomed")
        line = 'a sandbox (token "bo", workspace "doomed"): the isolated workspace has ended (signal) with signal 9'
        eventually(lambda: line in self.daemon.log(), "the line in the log")
        self.client.ask("workspace.close", workspace="bo:doomed")

    def test_max_workspaces_counts_processes(self):
        self.client.ask("set", path="course", value=1)
        first, second = self.sign_in("single"), self.sign_in("single")
        opened = first.open(workspace="a")
        self.assertEqual(second.ask("get", path="course", workspace="unmade"), 1)
        self.assertEqual(second.refusal("workspace.open").code, PAST_LIMIT)
        self.assertEqual(second.failure("js", "1").code, PAST_LIMIT)
        self.assertEqual(second.failure("js", "1", workspace="b").code, PAST_LIMIT)
        # Even with a reference to it, a sandbox does not outlast its finish.
        opened.evaluate("js", "() => 1")
        self.assertEqual(opened.ask("workspace.finish"), {"status": 0})
        eventually(lambda: not is_alive(opened.pid))
        second.open(workspace="b").ask("workspace.close")
        self.assertEqual(second.evaluate("js", "1"), 1)

    def post(self, code, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port("http"), timeout=PATIENCE)
        self.addCleanup(connection.close)
        body = {"jsonrpc": "2.0", "id": 1, "method": "evaluate", "params": {"language": "js", "code": code}}
        headers |= {"Authorization": f"Bearer {token_of('bo')}", "Content-Type": "application/json"}
        connection.request("POST", "/rpc", json.dumps(body), headers)
        return json.load(connection.getresponse())

    def test_over_http(self):
        self.assertIn("may not", self.post("shared.course")["error"]["message"])
        self.post("var kept = 5", **{"Koine-Workspace": "posts"})
        self.assertEqual(self.post("kept", **{"Koine-Workspace": "posts"})["result"], 5)
        self.assertIs(self.sign_in("bo").ask("workspace.close", workspace="posts"), True)

    def test_the_command(self):
        variables = {**os.environ, "KOINE_ADDRESS": f"tcp:127.0.0.1:{self.port()}", "KOINE_TOKEN": token_of("bo")}
        script = self.daemon.file("job.js", "setTimeout(() => console.log('late'), 1); console.log('early')")
        for words, typed, expected in (
            (["run", script], "", "early\nlate\n"),
            (["eval", "-l", "python", "6 * 7"], "", "42\n"),
            (["repl", "-l", "ruby"], "6 * 7\n", "42\n"),
        ):
            done = subprocess.run(
                [KOINE, *words],
                env=variables,
                input=typed,
                capture_output=True,
                text=True,
                timeout=PATIENCE,
                check=False,
            )
            self.assertEqual((done.returncode, done.stdout), (0, expected), done.stderr)

    def test_a_guest_that_prints_without_end_is_ended_and_does_not_fill_the_log(self):
        before = len(self.daemon.log())
        for code, output in (
            ("while True: print('x' * 100_000)", "log"),
            ("while True: print('x' * 100_000)", "capture"),
            ("import os\nwhile True: os.write(1, b'x' * 100_000)", "log"),
            ("while True: koine.log.error('x' * 100_000)", "log"),
        ):
            error = self.sign_in("ann").failure("python", code, output=output)
            self.assertEqual((error.code, error.data["reason"]), (ENDED, "output"), code)
        self.assertLess(len(self.daemon.log()) - before, 4 << 20)
        self.assertEqual(self.sign_in("bo").evaluate("js", "1"), 1)

    def test_a_jobs_print_goes_to_the_log(self):
        self.sign_in("ann").evaluate("js", "koine.after(1, () => console.log('from a job')); 0")
        eventually(lambda: "from a job" in self.daemon.log())
