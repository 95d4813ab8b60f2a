"""One space of workspaces: any node serves any, and what becomes of them when nodes and Valkey come and go."""

import json
import signal
import socket
import subprocess
import unittest
import urllib.request
from collections import Counter

from nodes import TOKEN, UNAVAILABLE, ClusterCase, Node, ValkeyServer, free_port
from support import ENDED, KOINE, PATIENCE, Client, RpcError, eventually, is_alive

GUESTS = """
[template.guest]
[template.guest.sandbox]

[[role]]
name = "member"
template = "guest"
max-workspaces = 2
read = ["board"]
call = ["who"]
"""


def python(code, workspace="w", **more):
    return {"language": "python", "code": code, "workspace": workspace, **more}


def run(client, code, workspace="w", **more):
    return client.ask("evaluate", **python(code, workspace, **more))


def outcome(client, method, **params):
    """The result, or the error's code."""
    try:
        return client.ask(method, **params)
    except RpcError as error:
        return error.code


def names_of_nodes(client):
    return [node["name"] for node in client.ask("status")["cluster"]["nodes"]]


def await_running(client, count=1):
    eventually(lambda: len(client.ask("status")["running"]) == count, "requests to run")


def earlier(index):
    return {"$k": "result", "of": index}


class ThreeNodes(unittest.TestCase):
    """The tests share the nodes. Each starts with a common workspace `w` on b."""

    @classmethod
    def setUpClass(cls):
        cls.valkey = ValkeyServer()
        cls.addClassCleanup(cls.valkey.close)
        cls.valkey.start()
        cls.http = free_port()
        flags = "--engines=python", "--max-isolated-workspaces=4", "--max-unsent-bytes=1MiB"
        cls.nodes = [
            Node(cls.valkey.url, "a", *flags, f"--listen=http:127.0.0.1:{cls.http}", config=GUESTS),
            Node(cls.valkey.url, "b", *flags, config=GUESTS),
            Node(cls.valkey.url, "c", *flags, config=GUESTS + "[template.special]"),
        ]
        for node in cls.nodes:
            cls.addClassCleanup(node.close)
            node.start()

    def setUp(self):
        self.a, self.b, self.c = (self.connect(node) for node in self.nodes)
        for row in self.a.ask("workspace.list"):
            self.a.ask("workspace.close", workspace=row["name"])
        run(self.b, "import os, time")

    def connect(self, node):
        client = Client(node.path)
        self.addCleanup(client.close)
        return client

    def sign_in(self, node, token):
        client = Client.__new__(Client)
        client.attach(socket.create_connection(("127.0.0.1", node.port), PATIENCE))
        self.addCleanup(client.close)
        client.ask("auth", token=token)
        return client

    def test_status_and_lists_cover_all_nodes(self):
        eventually(lambda: names_of_nodes(self.a) == ["a", "b", "c"])
        self.assertEqual(self.c.ask("status")["cluster"]["node"], "c")
        run(self.c, "1", "other")
        self.assertEqual(
            [(row["name"], row["node"]) for row in self.a.ask("workspace.list")], [("other", "c"), ("w", "b")]
        )

    def test_a_large_set_is_carried_whole(self):
        rows = [{"id": n, "tags": []} for n in range(5000)]
        self.a.ask("set", path="rows", value=rows, workspace="w")
        self.assertEqual(self.c.ask("get", path="rows", fresh=True), rows)
        self.a.ask("delete", path="rows")

    def test_nodes_that_race_for_a_name_get_one_workspace_and_keep_their_order(self):
        clients = self.a, self.b, self.c
        for name in map(str, range(10)):
            code = "globals().setdefault('seen', []).append(({}, {}))"
            sent = [
                (client, client.send("evaluate", **python(code.format(at, n), name)))
                for n in range(5)
                for at, client in enumerate(clients)
            ]
            for client, number in sent:
                client.result(number)
            seen = run(self.a, "seen", name)
            self.assertEqual([[n for who, n in seen if who == at] for at in range(3)], [[*range(5)]] * 3)

    def test_only_one_of_those_who_open_a_name_gets_it(self):
        sent = [(client, client.send("workspace.open", workspace="prize")) for client in (self.a, self.b, self.c)]
        codes = []
        for client, number in sent:
            try:
                client.result(number)
            except RpcError as error:
                codes.append(error.code)
        self.assertEqual(codes, [-32006] * 2)

    def test_requests_follow_a_name_that_has_moved_in_order(self):
        run(self.a, "1")
        self.assertIs(self.c.ask("workspace.close", workspace="w"), True)
        run(self.c, "seen = []")
        sent = [self.a.send("evaluate", **python(f"seen.append({n})")) for n in range(200)]
        self.a.result(sent[-1])
        self.assertEqual(run(self.b, "seen"), [*range(200)])

    def test_output_handles_and_callbacks(self):
        number = self.a.send("evaluate", **python("print('hi', end='')", output="stream"))
        self.assertEqual(self.a.incoming("output")["params"], {"request": number, "stream": "stdout", "text": "hi"})
        handle = run(self.a, "lambda f: f(20) + 1")
        run(self.c, "def twice(f): return 2 * f(1)", "other")
        callback = [{"$k": "callback", "id": "f"}]
        first = self.a.send("call", target=handle, args=callback, workspace="w")
        asked = self.a.incoming("callback")
        second = self.a.send("call", language="python", path="twice", args=callback, workspace="other")
        also_asked = self.a.incoming("callback")
        self.assertNotEqual(asked["id"], also_asked["id"])
        self.a.write({"id": also_asked["id"], "result": 4})
        self.a.write({"id": asked["id"], "result": run(self.a, "2 * 20")})
        self.assertEqual((self.a.result(first), self.a.result(second)), (41, 8))
        self.c.ask("release", refs=[handle], workspace="w")
        self.assertEqual(outcome(self.a, "call", target=handle, workspace="w"), -32004)

    def test_a_value_that_cannot_be_read_is_refused_and_not_changed(self):
        self.a.socket.sendall(
            b'{"jsonrpc":"2.0","id":0,"method":"evaluate",'
            b'"params":{"workspace":"w","language":"python","code":"x","bindings":{"x":1e999}}}\n'
        )
        with self.assertRaises(RpcError) as caught:
            self.a.result(0)
        self.assertEqual(caught.exception.code, -32008)

    def test_cancel_and_deadlines(self):
        endless = python("while True: time.sleep(0.01)")
        self.assertEqual(outcome(self.a, "evaluate", **endless, timeout_ms=300), -32001)
        for cancel in (lambda n: self.a.ask("cancel", id=n), lambda n: self.c.ask("cancel", workspace="w")):
            number = self.a.send("evaluate", **endless)
            await_running(self.b)
            self.assertIs(cancel(number), True)
            with self.assertRaises(RpcError) as caught:
                self.a.result(number)
            self.assertEqual(caught.exception.code, -32002)

    def test_a_batch_keeps_its_order_and_results_across_nodes(self):
        run(self.c, "1", "other")
        replies = self.a.batch(
            ("evaluate", python("time.sleep(0.1); [2**70, b'x']")),
            ("evaluate", {"language": "python", "code": "x + [1]", "bindings": {"x": earlier(0)}}),
            ("evaluate", python("len(x)", "other", bindings={"x": earlier(1)})),
            ("evaluate", python("lambda n: n + 1")),
            ("call", {"workspace": "w", "target": earlier(3), "args": [earlier(2)]}),
            ("evaluate", python("f", "other", bindings={"f": earlier(3)})),
            ("evaluate", python("x", bindings={"x": earlier(5)})),
        )
        self.assertEqual(replies[4]["result"], 4)
        self.assertEqual([reply["error"]["code"] for reply in replies[5:]], [-32006, -32004])

    def test_observers_of_remote_objects(self):
        here = self.a.ask("observe", path="unused")["subscription"]
        run(self.b, "class Board: n = 0\nboard = Board()")
        there = self.a.ask("observe", language="python", path="board.n", workspace="w")["subscription"]
        self.assertNotEqual(here, there)
        self.c.ask("set", language="python", path="board.n", value=1, workspace="w")
        self.assertEqual(self.a.incoming("changed")["params"]["subscription"], there)
        self.assertEqual([self.a.ask("unsubscribe", subscription=s) for s in (there, there, here)], [True, False, True])

    def test_a_client_sees_its_own_writes_on_every_node(self):
        for n in range(20):
            self.a.ask("set", path="mine", value=n)
            self.assertEqual(run(self.a, "shared.echo = shared.mine; shared.mine"), n)
            self.assertEqual(self.a.ask("get", path="echo"), n)

    def test_half_close_and_hang_up(self):
        number = self.a.send("evaluate", **python("time.sleep(0.1); 7"))
        self.a.socket.shutdown(socket.SHUT_WR)
        self.assertEqual(self.a.result(number), 7)
        self.assertEqual(self.a.socket.recv(1), b"")
        leaving = self.connect(self.nodes[0])
        made_up = leaving.open(node="c")
        self.assertEqual(run(self.b, "__import__('os').getpid()", made_up.name), made_up.pid)
        leaving.write({"method": "evaluate", "params": python("left = True", "new")})
        leaving.close()
        eventually(lambda: not is_alive(made_up.pid))
        eventually(lambda: outcome(self.b, "evaluate", **python("left", "new")) is True)

    def test_a_slow_client_holds_up_only_its_own_script(self):
        flood = "for sent in range(400): print('x' * 65535)"
        slow = self.connect(self.nodes[0])
        number = slow.send("evaluate", **python(flood, output="stream"))
        await_running(self.b)
        run(self.b, "1", "other")
        for _ in range(200):
            self.assertEqual(run(self.a, "1", "other"), 1)
        self.assertEqual(len(self.b.ask("status")["running"]), 1)
        size = 0
        while size < 400 * 65536:
            size += len(slow.incoming("output")["params"]["text"])
        self.assertIsNone(slow.result(number))

    def test_http_with_the_header(self):
        body = {"jsonrpc": "2.0", "id": 1, "method": "evaluate", "params": {"language": "py", "code": "os.getpid()"}}
        headers = {"Authorization": f"Bearer {TOKEN}", "Koine-Workspace": "w"}
        post = urllib.request.Request(f"http://127.0.0.1:{self.http}/rpc", json.dumps(body).encode(), headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(post, timeout=PATIENCE) as response:
            self.assertEqual(json.load(response)["result"], self.nodes[1].process.pid)

    def test_a_burst_of_opens_fills_every_node(self):
        sent = [self.a.send("workspace.open", **({"workspace": f"n{n}"} if n % 2 else {})) for n in range(12)]
        self.assertEqual(Counter(self.a.result(number)["node"] for number in sent), {"a": 4, "b": 4, "c": 4})
        opening = self.a.send("workspace.open", workspace="late")
        self.assertEqual(outcome(self.a, "evaluate", **python("1", "late")), ENDED)
        with self.assertRaisesRegex(RpcError, "max-isolated-workspaces"):
            self.a.result(opening)

    def test_where_a_workspace_is_opened(self):
        def node_of(**params):
            opened = outcome(self.a, "workspace.open", **params)
            return opened["node"] if isinstance(opened, dict) else opened

        self.assertEqual([node_of(template="special"), node_of(cwd="."), node_of(cwd="."), node_of()], [*"caab"])
        wrong = {"template": "none"}, {"node": "z"}, {"node": "b", "cwd": "."}, {"workspace": "w"}
        self.assertEqual([node_of(**params) for params in wrong], [-32004, -32004, -32602, -32006])
        self.assertEqual(node_of(workspace="again", node="b"), "b")
        self.c.ask("workspace.finish", workspace="again")
        self.assertEqual(node_of(workspace="again", node="c"), "c")

    def test_the_command_spreads_its_jobs(self):
        script = self.nodes[0].file("job.py", "import os; print(os.getcwd())")
        command = [KOINE, "run", "--connect", self.nodes[0].address, script]
        folders = {subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip() for _ in range(6)}
        self.assertEqual(folders, {str(node.folder) for node in self.nodes})

    def test_files_input_and_jobs(self):
        self.a.ask("file.write", workspace="w", path="note", data="hi")
        self.assertEqual((self.nodes[1].folder / "note").read_text(), "hi")
        number = self.a.send("evaluate", **python("input('Name? ')", input=True))
        self.a.write({"id": self.a.incoming("input")["id"], "result": "Ann"})
        self.assertEqual(self.a.result(number), "Ann")
        job = run(self.a, "print('out'); 6 * 7", detach=True)["job"]
        self.assertEqual(self.c.ask("job.wait", job=job), 42)
        self.assertIn((job, "b"), [(row["job"], row["node"]) for row in self.c.ask("job.list")])
        self.assertEqual(outcome(self.c, "job.wait", job="nonsense"), -32004)

    def test_a_users_rights_and_seats_hold_on_every_node(self):
        issued = run(self.a, "koine.issue_token('member', 'ann', 600_000)")
        run(self.b, "shared.who = lambda: koine.caller.user; shared.board = 1; shared.secret = 2")
        ann = self.sign_in(self.nodes[0], issued["token"])
        ann.ask("workspace.open", workspace="w", node="b")
        self.assertEqual(run(ann, "[shared.board, shared.who()]"), [1, "ann"])
        self.assertEqual(outcome(ann, "evaluate", **python("shared.secret")), -32000)
        self.assertEqual(outcome(ann, "get", path="secret", workspace="w"), -32006)
        ann.ask("workspace.open", workspace="second", node="c")
        self.assertEqual(outcome(ann, "workspace.open", node="a"), -32005)
        self.assertIs(self.a.ask("workspace.close", workspace="member(ann):second"), True)
        eventually(lambda: outcome(ann, "workspace.open", node="a") != -32005)

        run(self.a, "koine.issue_token('member', 'ann', 600_000)")
        ann.send("evaluate", **python("import time\nwhile True: time.sleep(0.01)"))
        await_running(self.b)
        self.c.ask("token.revoke", id=issued["id"])
        await_running(self.b, 0)


class Faults(ClusterCase):
    flags = (*ClusterCase.flags, "--cluster-lease-ms=3000")

    def start_pair(self):
        """With a common workspace `w` on b, which a has used."""
        self.first, self.second = self.start_node("a"), self.start_node("b")
        self.a, self.b = self.connect(self.first), self.connect(self.second)
        run(self.b, "import time; kept = 41")
        self.assertEqual(run(self.a, "kept"), 41)

    def assert_lost(self, ask):
        with self.assertRaises(RpcError) as caught:
            ask()
        self.assertEqual((caught.exception.code, caught.exception.data["reason"]), (ENDED, "node"))

    def test_a_dead_nodes_names_stay_ended_until_closed_or_opened(self):
        self.start_pair()
        made_up = self.a.open(node="b")
        run(self.b, "1", "other")
        running = self.a.send("evaluate", **python("time.sleep(600)"))
        await_running(self.b)
        self.second.kill()
        self.assert_lost(lambda: self.a.result(running))
        for name in ("w", "other", made_up.name):
            self.assert_lost(lambda name=name: run(self.a, "1", name))
        self.assertEqual(self.a.ask("workspace.open", workspace="other")["node"], "a")
        again = self.connect(self.start_node("b"))
        self.assert_lost(lambda: run(again, "kept"))
        self.assertIs(again.ask("workspace.close", workspace="w"), True)
        self.assertEqual(run(self.a, "'kept' in globals()"), False)

    def test_a_frozen_node_ends_only_the_workspaces_whose_leases_were_taken(self):
        self.start_pair()
        run(self.b, "kept = 1", "spared")
        self.second.process.send_signal(signal.SIGSTOP)
        self.assert_lost(lambda: run(self.a, "kept = 2", "spared"))
        self.assertEqual(self.a.ask("workspace.open", workspace="w")["node"], "a")
        run(self.a, "kept = 'new'")
        waiting = self.b.send("evaluate", **python("kept"))
        self.second.process.send_signal(signal.SIGCONT)
        self.assertEqual(self.b.result(waiting), "new")
        self.assertEqual(
            eventually(lambda: (got := outcome(self.a, "evaluate", **python("kept", "spared"))) != ENDED and got), 1
        )

    def test_workspaces_outlast_a_valkey_that_comes_back_empty(self):
        self.start_pair()
        run(self.b, "kept = 42", "unseen")
        self.valkey.kill()
        self.assertEqual(outcome(self.a, "evaluate", **python("kept", "unseen", timeout_ms=500)), UNAVAILABLE)
        self.assertEqual(run(self.a, "kept"), 41)
        for file in self.valkey.folder.glob("appendonlydir/*"):
            file.unlink()
        self.valkey.start()
        ask = lambda: outcome(self.a, "evaluate", **python("kept", "unseen"))  # noqa: E731
        self.assertEqual(eventually(lambda: (got := ask()) != UNAVAILABLE and got), 42)
        self.assertEqual(run(self.a, "kept"), 41)

    def test_a_node_lets_its_jobs_finish_at_sigterm(self):
        self.start_pair()
        running = self.a.send("evaluate", **python("import os\nwhile not os.path.exists('go'): time.sleep(0.01)\n7"))
        await_running(self.b)
        self.second.process.terminate()
        eventually(lambda: self.b.ask("status")["cluster"]["nodes"][1]["draining"])
        self.assertEqual({self.b.ask("workspace.open")["node"] for _ in range(2)}, {"a"})
        self.assertEqual(run(self.b, "__import__('os').getpid()", "new"), self.first.process.pid)
        self.assertEqual(outcome(self.a, "workspace.open", node="b"), -32002)
        self.second.file("go", "")
        self.assertEqual(self.a.result(running), 7)
        self.assertEqual(self.second.process.wait(PATIENCE), 0)
        self.assert_lost(lambda: run(self.a, "kept"))

    def test_a_name_in_use_and_plain_tcp_beyond_loopback_are_refused(self):
        first = self.start_node("a")
        with self.assertRaisesRegex(AssertionError, "has the name 'a'"):
            self.start_node("a")
        self.assertEqual(names_of_nodes(self.connect(first)), ["a"])
        with self.assertRaisesRegex(AssertionError, "beyond loopback"):
            self.start_node("b", "--check-config", host="192.0.2.1")

    def test_a_sandbox_cannot_read_valkeys_password(self):
        guarded = self.start_valkey("--requirepass", "secret")
        config = '[template.guest.sandbox]\nread = ["files"]'
        node = self.prepare_node("a", "--cluster-password-file=files/password", url=guarded.url, config=config)
        password, plain = node.file("files/password", "secret"), node.file("files/plain", "plain")
        node.start()
        sandbox = self.connect(node).open(template="guest")
        code = "try: text = open(path).read()\nexcept OSError: text = ''\ntext"
        texts = [sandbox.evaluate("python", code, bindings={"path": str(path)}) for path in (password, plain)]
        self.assertEqual(texts, ["", "plain"])

    def test_nodes_check_each_others_certificates_and_tokens(self):
        def certificate(name):
            files = [self.valkey.folder / f"{name}.{ending}" for ending in ("pem", "key")]
            command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=koine -addext subjectAltName=IP:127.0.0.1"
            subprocess.run([*command.split(), "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
            return [f"--tls-cert={files[0]}", f"--tls-key={files[1]}", f"--cluster-ca-file={files[0]}"]

        trusted = certificate("trusted")
        nodes = [self.prepare_node(name, *trusted, scheme="tls") for name in "abc"]
        nodes.append(self.prepare_node("d", *certificate("other"), scheme="tls"))
        nodes[2].file("token", "another")
        for node in nodes:
            node.start()
            run(self.connect(node), "1", node.name)
        client = self.connect(nodes[0])
        text = "x" * 3_000_000
        self.assertEqual(run(client, "text + text", "b", bindings={"text": text}), text + text)
        self.assertIn("the main token", client.refusal("evaluate", **python("1", "c")).message)
        self.assertIn("certificate is refused", client.refusal("evaluate", **python("1", "d")).message)

    def test_a_node_that_is_set_up_wrongly_says_so_as_it_joins(self):
        good = self.start_node("a")
        stranger = self.prepare_node("b")
        stranger.file("token", "another")
        stranger.start()
        eventually(lambda: f"cannot reach the node 'a' at {good.advertised}: it refuses this node" in stranger.log())
        astray = self.prepare_node("c")
        astray._command.remove(f"--listen={astray.advertised}")
        astray._command.append(f"--listen=tcp:127.0.0.1:{free_port()}")
        astray.start()
        eventually(lambda: f"itself (--advertise) at {astray.advertised}: nothing listens there" in astray.log())
        self.assertNotIn("cannot reach", good.log())

    def test_what_cannot_find_its_node_has_not_happened(self):
        client = self.connect(self.start_node("a", "--cluster-write-ms=1000"))
        self.valkey.kill()
        eventually(lambda: outcome(client, "workspace.open", node="b") == UNAVAILABLE)
        for method, params in (
            ("workspace.open", {"node": "b"}),
            ("evaluate", python("1", timeout_ms=200)),
            ("job.wait", {"job": "abcdefghijkl-job-1"}),
        ):
            refusal = client.refusal(method, **params)
            self.assertEqual((refusal.code, refusal.data), (UNAVAILABLE, {"may_have_happened": False}))
